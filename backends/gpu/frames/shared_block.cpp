#include "backends/gpu/frames/shared_block.h"

#include <glib.h>

#include <utility>

namespace sinew::gpu {
namespace {

/// A pipeline's C code calls these, and the next inference reports a lost device with its cause.
template <typename Action>
void logging_failure(Action action) {
  try {
    action();
  } catch (const Error& error) {
    g_log("Sinew", G_LOG_LEVEL_INFO, "%s", error.what());
  }
}

}  // namespace

// The owner's reference count already puts this after every use, but ThreadSanitizer sees only the lock.
SharedBlock::~SharedBlock() { const std::lock_guard lock(mutex_); }

std::byte* SharedBlock::map() {
  const std::lock_guard lock(mutex_);
  if (const auto fence = std::exchange(in_use_, nullptr)) logging_failure([&] { fence->wait(); });
  if (maps_ == 0) logging_failure([&] { address_ = buffer->map(Access::ReadWrite); });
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

}  // namespace sinew::gpu
