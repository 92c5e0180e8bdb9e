#include "gst-plugins/memory/claimed_frame.h"

#include <gst/allocators/allocators.h>
#include <poll.h>

#include "backends/gpu/frames/frame_kernels.h"
#include "gst-plugins/memory/mapped_allocator.h"
#include "gst-plugins/video/mapped_frame.h"

namespace sinew::gst {
namespace {

constexpr int kWriterTimeoutMs = 1000;

/// Imports a pool's DMA-BUF once, and keeps the result on it, even if that is a refusal. The first device
/// to ask has it.
gpu::SharedBlock* imported_block_of(GstMemory* memory, const std::shared_ptr<gpu::Backend>& backend) {
  static const GQuark key = g_quark_from_static_string("SinewImportedBlock");
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  GstMiniObject* owner = GST_MINI_OBJECT_CAST(memory->parent ? memory->parent : memory);
  auto* block = static_cast<gpu::SharedBlock*>(gst_mini_object_get_qdata(owner, key));
  if (block || !backend) return block;
  block = new gpu::SharedBlock(
      backend, backend->device()->import_dmabuf(gst_dmabuf_memory_get_fd(memory), memory->maxsize));
  gst_mini_object_set_qdata(owner, key, block,
                            [](gpointer old) { delete static_cast<gpu::SharedBlock*>(old); });
  return block;
}

/// A DMA-BUF is readable once the device that fills it has signalled its implicit fence.
bool wait_for_writer(GstMemory* memory) {
  pollfd readable{.fd = gst_dmabuf_memory_get_fd(memory), .events = POLLIN};
  return poll(&readable, 1, kWriterTimeoutMs) > 0;
}

}  // namespace

bool is_dmabuf(GstBuffer* frame) {
  return gst_buffer_n_memory(frame) > 0 && gst_is_dmabuf_memory(gst_buffer_peek_memory(frame, 0));
}

ClaimedFrame::ClaimedFrame(GstBuffer* frame, const VideoFormat& format, std::shared_ptr<gpu::Backend> backend)
    : backend_(std::move(backend)) {
  if (!claim_planes(frame, format)) blocks_.clear();
}

bool ClaimedFrame::claim_planes(GstBuffer* frame, const VideoFormat& format) {
  const FrameLayout layout = layout_of(frame, format);
  image_ = {format.pixels, format.colorimetry, layout.size};
  for (int plane = 0; plane < layout.planes; ++plane) {
    guint index = 0;
    guint count = 0;
    gsize skip = 0;
    if (!gst_buffer_find_memory(frame, layout.offsets[plane], layout.bytes_of(plane), &index, &count,
                                &skip) ||
        count != 1) {
      return false;
    }
    GstMemory* memory = gst_buffer_peek_memory(frame, index);
    const gpu::SharedBlock* block = claim(memory);
    if (!block) return false;
    image_.planes[plane] = {block->buffer, memory->offset + skip, layout.strides[plane]};
  }
  return gpu::is_addressable(image_, backend_->device()->traits().limits);
}

gpu::SharedBlock* ClaimedFrame::claim(GstMemory* memory) {
  const bool is_foreign = gst_is_dmabuf_memory(memory);
  gpu::SharedBlock* block = is_foreign ? imported_block_of(memory, backend_) : mapped_block_of(memory);
  if (!block || !block->buffer) return nullptr;
  if (std::ranges::any_of(blocks_, [&](const auto& held) { return held.first == block; })) return block;
  if (!backend_) backend_ = block->backend;
  if (block->backend->device() != backend_->device() || (is_foreign && !wait_for_writer(memory)))
    return nullptr;
  is_imported_ |= is_foreign;
  return blocks_.emplace_back(block, block->claim()).second ? block : nullptr;
}

void ClaimedFrame::release_after(const std::shared_ptr<gpu::Fence>& fence) {
  if (is_imported_) fence->wait();
  for (const auto& [block, lock] : blocks_) block->used_until(fence);
  blocks_.clear();
}

}  // namespace sinew::gst
