#pragma once

#include <atomic>
#include <utility>

#include "backends/gpu/hang_watch.h"
#include "backends/vulkan/vulkan.h"

namespace sinew::vulkan {

/// An open device, which every object made on it holds.
struct Connection {
  explicit Connection(SharedDevice handles);

  /// Throws an Error that names the device, what was being done and the result.
  void check(VkResult result, std::string_view doing) const;

  const SharedDevice handles;
  const VkDevice device;
  gpu::Traits traits;
  const gpu::HangWatch hang_watch;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  uint32_t timestamp_bits = 0;
  mutable std::atomic<uint32_t> allocations = 0;
};

using ConnectionRef = std::shared_ptr<const Connection>;

/// Destroys a handle of the device at the end of its scope, unless work that has hung may still use it.
template <typename Handle, void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)>
class Owned {
 public:
  explicit Owned(const Connection& connection) : connection_(connection) {}
  Owned(Owned&& other) noexcept : connection_(other.connection_), handle_(std::exchange(other.handle_, {})) {}
  ~Owned() { receive(); }

  /// Where a vkCreate call puts the handle. Any earlier one is destroyed.
  Handle* receive() {
    const Handle earlier = std::exchange(handle_, {});
    if (!connection_.hang_watch.has_hung()) destroy(connection_.device, earlier, nullptr);
    return &handle_;
  }
  const Handle& get() const { return handle_; }

 private:
  const Connection& connection_;
  Handle handle_{};
};

/// Calls a function that lists things twice: for the count, then for the things.
template <typename Item, typename Function, typename... Arguments>
std::vector<Item> enumerate(Function function, Arguments... arguments) {
  uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

std::string describe(VkResult result);
gpu::Traits traits_of(VkPhysicalDevice physical_device, bool shader_float16);

std::shared_ptr<Device> make_device(SharedDevice handles);

}  // namespace sinew::vulkan
