#pragma once

#include "backends/gpu/frames/shared_block.h"
#include "gst-plugins/base/handles.h"

// Memory of a GPU that upstream elements take for system memory. They write frames into it, and kernels
// read them there.

namespace sinew::gst {

/// What the device cannot give, it takes from the system instead.
Object<GstAllocator> make_mapped_allocator(std::shared_ptr<gpu::Backend> backend, gpu::Memory kind);

/// Puts the allocator, and a pool that uses it, first in an allocation query.
void offer_allocator(GstQuery* allocation, GstAllocator* allocator);

/// Null for any other allocator's memory.
gpu::SharedBlock* mapped_block_of(GstMemory* memory);

}  // namespace sinew::gst
