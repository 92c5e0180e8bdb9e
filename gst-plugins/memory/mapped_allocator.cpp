#include "gst-plugins/memory/mapped_allocator.h"

#include <gst/video/video.h>

#include "gst-plugins/element/element.h"

namespace sinew::gst {
namespace {

constexpr const char* kMemoryType = "SinewMappedMemory";
// Every API aligns a mapping to 64 bytes at least.
constexpr gsize kAlignmentMask = 63;

struct Source {
  std::shared_ptr<gpu::Backend> backend;
  gpu::Memory kind;
};

struct MappedAllocator {
  GstAllocator parent;
  Source* source;
};

struct MappedMemory : GstMemory {
  std::shared_ptr<gpu::SharedBlock> block;
};

Source*& source_of(gpointer allocator) { return static_cast<MappedAllocator*>(allocator)->source; }
MappedMemory* as_mapped(GstMemory* memory) { return static_cast<MappedMemory*>(memory); }

GstMemory* allocate(GstAllocator* allocator, gsize size, GstAllocationParams* params) {
  const bool wants_zeros = (params->prefix > 0 && params->flags & GST_MEMORY_FLAG_ZERO_PREFIXED) ||
                           (params->padding > 0 && params->flags & GST_MEMORY_FLAG_ZERO_PADDED);
  if (wants_zeros || params->align > kAlignmentMask) return gst_allocator_alloc(nullptr, size, params);
  const auto& [backend, kind] = *source_of(allocator);
  const gsize whole = GST_ROUND_UP_64(params->prefix + size + params->padding);
  try {
    auto* memory = new MappedMemory{
        {}, std::make_shared<gpu::SharedBlock>(backend, backend->allocate_buffer(whole, kind))};
    gst_memory_init(memory, params->flags, allocator, nullptr, whole, kAlignmentMask, params->prefix, size);
    return memory;
  } catch (const Error& error) {
    GST_WARNING("%s; this frame goes in system memory", error.what());
    return gst_allocator_alloc(nullptr, size, params);
  }
}

GstMemory* share(GstMemory* whole, gssize offset, gssize size) {
  auto* part = new MappedMemory{{}, as_mapped(whole)->block};
  GstMemory* parent = whole->parent ? whole->parent : whole;
  const auto flags =
      static_cast<GstMemoryFlags>(GST_MINI_OBJECT_FLAGS(parent) | GST_MINI_OBJECT_FLAG_LOCK_READONLY);
  gst_memory_init(part, flags, whole->allocator, parent, whole->maxsize, whole->align, whole->offset + offset,
                  size < 0 ? whole->size - offset : size);
  return part;
}

void init_class(gpointer allocator_class, gpointer) {
  GST_ALLOCATOR_CLASS(allocator_class)->alloc = allocate;
  GST_ALLOCATOR_CLASS(allocator_class)->free = [](GstAllocator*, GstMemory* memory) {
    delete as_mapped(memory);
  };
  G_OBJECT_CLASS(allocator_class)->finalize = [](GObject* allocator) {
    delete source_of(allocator);
    G_OBJECT_CLASS(g_type_class_peek(GST_TYPE_ALLOCATOR))->finalize(allocator);
  };
}

void init(GTypeInstance* instance, gpointer) {
  GstAllocator* allocator = GST_ALLOCATOR_CAST(instance);
  allocator->mem_type = kMemoryType;
  allocator->mem_map = [](GstMemory* memory, gsize, GstMapFlags) -> gpointer {
    return as_mapped(memory)->block->map();
  };
  allocator->mem_unmap = [](GstMemory* memory) { as_mapped(memory)->block->unmap(); };
  allocator->mem_share = share;
}

void offer_pool(GstQuery* query, GstCaps* caps, guint size, GstAllocator* allocator) {
  const Object<GstBufferPool> pool(gst_video_buffer_pool_new());
  const bool has_pools = gst_query_get_n_allocation_pools(query) > 0;
  guint min = 0;
  if (has_pools) gst_query_parse_nth_allocation_pool(query, 0, nullptr, nullptr, &min, nullptr);
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, caps, size, min, 0);
  gst_buffer_pool_config_set_allocator(config, allocator, nullptr);
  if (!gst_buffer_pool_set_config(pool.get(), config)) return;
  if (has_pools) {
    gst_query_set_nth_allocation_pool(query, 0, pool.get(), size, min, 0);
  } else {
    gst_query_add_allocation_pool(query, pool.get(), size, min, 0);
  }
}

}  // namespace

Object<GstAllocator> make_mapped_allocator(std::shared_ptr<gpu::Backend> backend, gpu::Memory kind) {
  static const GType type =
      g_type_register_static_simple(GST_TYPE_ALLOCATOR, "SinewMappedAllocator", sizeof(GstAllocatorClass),
                                    init_class, sizeof(MappedAllocator), init, GTypeFlags{});
  Object<GstAllocator> allocator(GST_ALLOCATOR_CAST(gst_object_ref_sink(g_object_new(type, nullptr))));
  source_of(allocator.get()) = new Source{std::move(backend), kind};
  return allocator;
}

void offer_allocator(GstQuery* allocation, GstAllocator* allocator) {
  if (gst_query_get_n_allocation_params(allocation) > 0) {
    GstAllocationParams params;
    gst_query_parse_nth_allocation_param(allocation, 0, nullptr, &params);
    gst_query_set_nth_allocation_param(allocation, 0, allocator, &params);
  } else {
    gst_query_add_allocation_param(allocation, allocator, nullptr);
  }
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(allocation, &caps, nullptr);
  GstVideoInfo info;
  // A source of Bayer frames makes its own pool.
  if (caps && gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw") &&
      gst_video_info_from_caps(&info, caps)) {
    offer_pool(allocation, caps, info.size, allocator);
  }
}

gpu::SharedBlock* mapped_block_of(GstMemory* memory) {
  return gst_memory_is_type(memory, kMemoryType) ? as_mapped(memory)->block.get() : nullptr;
}

}  // namespace sinew::gst
