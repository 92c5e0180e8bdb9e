#include <mutex>

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/command_list.h"
#include "backends/vulkan/glsl.h"
#include "backends/vulkan/program.h"

namespace sinew::vulkan {
namespace {

class Fence final : public gpu::Fence {
 public:
  explicit Fence(ConnectionRef connection) : connection_(std::move(connection)) {
    const VkFenceCreateInfo info{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    connection_->check(vkCreateFence(connection_->device, &info, nullptr, fence_.receive()), "make a fence");
  }

  ~Fence() override {
    if (is_pending_) wait_in_time();
  }

  bool is_done() override {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    return lock && (!is_pending_ || settle(vkGetFenceStatus(connection_->device, fence_.get())));
  }

  void wait() override {
    const std::lock_guard lock(mutex_);
    if (is_pending_) settle(wait_in_time());
  }

  /// Calls `submit` with the fence, once that is free.
  template <typename Submit>
  void arm(Submit submit) {
    const std::lock_guard lock(mutex_);
    if (is_pending_) settle(wait_in_time());
    connection_->hang_watch.check();
    submit(fence_.get());
    is_pending_ = true;
  }

 private:
  VkResult wait_in_time() const {
    const gpu::HangWatch& watch = connection_->hang_watch;
    if (watch.has_hung()) return VK_TIMEOUT;
    const VkResult result =
        vkWaitForFences(connection_->device, 1, &fence_.get(), VK_TRUE, watch.limit().count());
    if (result == VK_TIMEOUT) watch.give_up(connection_);
    return result;
  }

  /// Takes what the driver has said of the pending work. False if that is still running.
  bool settle(VkResult result) {
    connection_->hang_watch.check();
    connection_->check(result, "finish its work");
    if (result != VK_SUCCESS) return false;
    is_pending_ = false;
    connection_->check(vkResetFences(connection_->device, 1, &fence_.get()), "reset a fence");
    return true;
  }

  ConnectionRef connection_;
  Owned<VkFence, vkDestroyFence> fence_{*connection_};
  std::mutex mutex_;
  bool is_pending_ = false;
};

class OpenDevice final : public Device {
 public:
  explicit OpenDevice(SharedDevice handles) : connection_(std::make_shared<Connection>(std::move(handles))) {}

  const gpu::Traits& traits() const override { return connection_->traits; }
  const SharedDevice& handles() const override { return connection_->handles; }

  std::shared_ptr<gpu::Buffer> allocate(size_t bytes, gpu::Memory memory) override {
    return allocate_buffer(connection_, bytes, memory);
  }

  std::shared_ptr<gpu::Buffer> import_dmabuf(int fd, size_t bytes) override {
    return import_buffer(connection_, fd, bytes);
  }

  std::shared_ptr<gpu::Buffer> wrap_buffer(VkBuffer buffer, size_t bytes,
                                           std::shared_ptr<void> owner) override {
    return wrap_foreign_buffer(buffer, bytes, std::move(owner));
  }

  std::shared_ptr<gpu::Texture> wrap_texture(VkImageView view, VkImageLayout layout,
                                             std::shared_ptr<void> owner) override {
    auto texture = std::make_shared<Texture>();
    texture->view = view;
    texture->layout = layout;
    texture->owner = std::move(owner);
    return texture;
  }

  VkBuffer handle_of(const gpu::Buffer& buffer) const override { return vulkan::handle_of(buffer); }

  std::shared_ptr<gpu::Program> build(const gpu::KernelSpec& spec, const std::string& text,
                                      std::span<const std::byte> binary) override {
    return std::make_shared<Program>(connection_, spec, text, binary);
  }

  std::vector<uint32_t> compile(const std::string& glsl, VkShaderStageFlagBits stage) override {
    return compile_glsl(connection_->traits, "a shader", glsl, stage);
  }

  std::unique_ptr<gpu::CommandList> create_list(gpu::ListUse use) override {
    return std::make_unique<CommandList>(connection_, use);
  }

  std::shared_ptr<gpu::Fence> create_fence() override { return std::make_shared<Fence>(connection_); }

  void submit(const gpu::Submission& submission) override { submit_with(submission, {}); }

  // With one queue, the barrier that starts each list is all that `after` needs.
  void submit_with(const gpu::Submission& submission, const Semaphores& semaphores) override {
    const auto start = std::chrono::steady_clock::now();
    static_cast<Fence*>(submission.signal)->arm([&](VkFence fence) {
      enqueue(submission.lists, semaphores, fence);
    });
    const auto duration = std::chrono::steady_clock::now() - start;
    for (gpu::CommandList* list : submission.lists)
      static_cast<CommandList*>(list)->set_submit_duration(duration);
  }

 private:
  void enqueue(std::span<gpu::CommandList* const> lists, const Semaphores& semaphores, VkFence fence) {
    const std::lock_guard lock(queue_mutex_);
    buffers_.clear();
    for (gpu::CommandList* list : lists) buffers_.push_back(static_cast<CommandList*>(list)->handle());
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = semaphores.next,
                            .waitSemaphoreCount = static_cast<uint32_t>(semaphores.wait.size()),
                            .pWaitSemaphores = semaphores.wait.data(),
                            .pWaitDstStageMask = semaphores.wait_stages.data(),
                            .commandBufferCount = static_cast<uint32_t>(buffers_.size()),
                            .pCommandBuffers = buffers_.data(),
                            .signalSemaphoreCount = static_cast<uint32_t>(semaphores.signal.size()),
                            .pSignalSemaphores = semaphores.signal.data()};
    if (handles().lock_queue) handles().lock_queue();
    const VkResult result = vkQueueSubmit(handles().queue, 1, &info, fence);
    if (handles().unlock_queue) handles().unlock_queue();
    connection_->check(result, "submit work");
  }

  ConnectionRef connection_;
  std::mutex queue_mutex_;
  std::vector<VkCommandBuffer> buffers_;
};

}  // namespace

std::shared_ptr<Device> make_device(SharedDevice handles) {
  return std::make_shared<OpenDevice>(std::move(handles));
}

}  // namespace sinew::vulkan
