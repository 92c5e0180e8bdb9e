#include "gst-plugins/memory/shared_block.h"

#include <utility>

#include "gst-plugins/element/element.h"

namespace sinew::gst {
namespace {

/// GStreamer's C code calls these, and the next inference reports a lost device with its cause.
template <typename Action>
void logging_failure(Action action) {
  try {
    action();
  } catch (const Error& error) {
    GST_WARNING("%s", error.what());
  }
}

}  // namespace

// GStreamer's reference count already puts this after every use, but ThreadSanitizer sees only the lock.
SharedBlock::~SharedBlock() { const std::lock_guard lock(mutex_); }

std::byte* SharedBlock::map() {
  const std::lock_guard lock(mutex_);
  if (const auto fence = std::exchange(in_use_, nullptr)) logging_failure([&] { fence->wait(); });
  if (maps_ == 0) logging_failure([&] { address_ = buffer->map(gpu::Access::ReadWrite); });
  if (address_) ++maps_;
  return address_;
}

void SharedBlock::unmap() {
  const std::lock_guard lock(mutex_);
  if (--maps_ > 0) return;
  address_ = nullptr;
  logging_failure([&] { buffer->unmap(); });
}

std::unique_lock<std::mutex> SharedBlock::claim() {
  std::unique_lock lock(mutex_);
  if (maps_ > 0 && !buffer->is_coherent()) lock.unlock();
  return lock;
}

}  // namespace sinew::gst
