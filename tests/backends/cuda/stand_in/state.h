#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "backends/cuda/api.h"
#include "tests/backends/cuda/stand_in/control.h"
#include "tests/backends/cuda/stand_in/kernel_abi.h"

// The stand-in driver's inside. One lock covers all of it, kernels included.

#define EXPORT extern "C" [[gnu::visibility("default")]] Result

namespace sinew::stand_in {

using namespace sinew::cuda;

enum Failure : Result {
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kInvalidHandle = 400,
  kNotFound = 500,
  kIllegalAddress = 700,
  kNotSupported = 801,
  kCaptureUnsupported = 900,
};

/// Records a misuse, and makes the call that is running return `error`.
[[noreturn]] void violate(Result error, const std::string& what);
inline void require(bool holds, const char* otherwise, Result error = kInvalidValue) {
  if (!holds) violate(error, otherwise);
}

struct Pose {
  const char* key;
  const char* name;
  int architecture;
  bool is_integrated;
  bool can_register;
  bool reads_pageable;
  bool shares_managed;
};

struct Stream;

struct Object {
  virtual ~Object() = default;
  /// Null for a context itself.
  CUctx_st* context = nullptr;
};

struct Context : Object {
  std::shared_ptr<Stream> null_stream;
};

/// It is given the stream that it runs in, which a graph does not know until it is launched.
using Work = std::function<void(Stream&)>;

struct Stream : Object, std::enable_shared_from_this<Stream> {
  bool is_blocking = false;
  std::deque<Work> pending;
  uint64_t finished = 0;
  std::optional<std::vector<Work>> captured;

  uint64_t end() const { return finished + pending.size(); }
  void push(Work work);
  void run_until(uint64_t position);
  /// Throws if the device is lost.
  void synchronize();
};

struct Allocation : Object {
  ~Allocation() override;
  Kind kind = Kind::Device;
  Address address = 0;
  size_t bytes = 0;
  /// Where kernels and copies find the bytes.
  std::byte* backing = nullptr;
  std::vector<std::pair<void*, size_t>> mappings;

  int first_attachment = 0;
  int attachment = 0;
  const Stream* attached_to = nullptr;
  /// The stream of an attachment to the GPU that has been queued, and so already binds the host.
  const Stream* promised_to = nullptr;
  uint64_t promised_at = 0;
  bool host_has_access = true;
};

struct Array : Object {
  Texels texels;
};

struct State {
  std::recursive_mutex mutex;
  Pose pose;
  bool has_old_card = false;
  Counts counts;
  std::vector<std::string> violations;
  std::map<const void*, std::shared_ptr<Object>> objects;
  std::map<Address, std::shared_ptr<Allocation>> allocations;
  std::vector<Stream*> streams;
  size_t allocation_limit = SIZE_MAX;
  std::array<std::chrono::milliseconds, 4> delays{};
  /// Once work has failed, every wait returns this.
  Result sticky_error = kSuccess;
  bool is_hung = false;
};

State& state();

/// Runs the body of an entry point under the lock. It throws a Result to return it.
Result enter(const std::function<void()>& body);
/// The same, for the calls that need a current context.
Result in_context(const std::function<void()>& body);
CUctx_st* current_context();

/// Gives the object a handle, in the current context.
void* publish(std::shared_ptr<Object> object);
const std::shared_ptr<Object>& find_object(const void* handle);

template <typename T>
std::shared_ptr<T> find(const void* handle) {
  auto object = std::dynamic_pointer_cast<T>(find_object(handle));
  require(object != nullptr, "a handle of the wrong type", kInvalidHandle);
  return object;
}

template <typename T>
Result destroy(const void* handle) {
  return in_context([&] { state().objects.erase(find<T>(handle).get()); });
}

std::shared_ptr<Stream> make_stream(bool is_blocking);
/// Null is the context's null stream.
Stream& stream_of(CUstream_st* handle);
void finish_all_streams();

/// Gives another library's memory a device address.
Address import_memory(std::byte* backing, size_t bytes);
/// Null if the driver did not allocate it.
Allocation* allocation_at(Address address);
/// Checks that work in this stream may use the range.
std::byte* reach(Address address, size_t bytes, const Stream& stream);
/// Shuts the host out of the managed memory that the GPU may now be using, and lets it into the rest.
void update_managed_access();

/// The texels of a texture object, which must still exist.
const Texels* texels_of(TextureObject texture);
void run_grid(Kernel& kernel, bool needs_fibres, void* const* arguments, Index groups, Index size);

}  // namespace sinew::stand_in
