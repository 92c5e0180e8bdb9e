#include "gst-plugins/links/metas.h"

#include <gst/video/video.h>

namespace sinew::gst {
namespace {

template <typename Meta>
void rescale(Meta& /*meta*/, const Affine& /*scale*/) {}

void rescale(PoseMeta& meta, const Affine& scale) {
  auto poses = std::make_shared<PoseSet>(*meta.poses);
  transform(*poses, scale);
  meta.poses = std::move(poses);
}

FrameGeometry geometry_of(const GstVideoInfo& info) {
  return {.stored = {info.width, info.height},
          .pixel_aspect =
              static_cast<float>(std::max(info.par_n, 1)) / static_cast<float>(std::max(info.par_d, 1))};
}

/// A GstMeta that holds a C++ object.
template <typename Meta>
struct Holder {
  GstMeta header;
  Meta content;

  static Meta& content_of(GstMeta* meta) { return reinterpret_cast<Holder*>(meta)->content; }

  static gboolean init(GstMeta* meta, gpointer, GstBuffer*) {
    std::construct_at(&content_of(meta));
    return true;
  }

  static void free(GstMeta* meta, GstBuffer*) { std::destroy_at(&content_of(meta)); }

  static gboolean transform(GstBuffer* to, GstMeta* meta, GstBuffer*, GQuark type, gpointer data) {
    Meta content = content_of(meta);
    if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
      const auto& [in, out] = *static_cast<GstVideoMetaTransform*>(data);
      rescale(content, scale_between(geometry_of(*in), geometry_of(*out)));
    } else if (!GST_META_TRANSFORM_IS_COPY(type)) {
      return false;
    }
    attach(to, std::move(content));
    // Told of success, the videoscale of 1.20 goes on to add an unscaled copy as well.
    return GST_CHECK_VERSION(1, 22, 0) || GST_META_TRANSFORM_IS_COPY(type);
  }

  // The plugin and the public library each hold this code, and whichever comes first registers the meta.
  static const GstMetaInfo* info() {
    static const GstMetaInfo* const registered = [] {
      if (const GstMetaInfo* known = gst_meta_get_info(Meta::kName)) return known;
      const char* tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                            GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};
      const GType api = gst_meta_api_type_register(concat(Meta::kName, "API").c_str(), tags);
      return gst_meta_register(api, Meta::kName, sizeof(Holder), init, free, transform);
    }();
    return registered;
  }
};

}  // namespace

template <typename Meta>
void attach(GstBuffer* buffer, Meta meta) {
  Holder<Meta>::content_of(gst_buffer_add_meta(buffer, Holder<Meta>::info(), nullptr)) = std::move(meta);
}

template <typename Meta>
std::vector<const Meta*> find_all(GstBuffer* buffer) {
  std::vector<const Meta*> all;
  gpointer cursor = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(buffer, &cursor, Holder<Meta>::info()->api)) {
    all.push_back(&Holder<Meta>::content_of(meta));
  }
  return all;
}

template <typename Meta>
void detach(GstBuffer* buffer, const Meta* content) {
  gpointer cursor = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(buffer, &cursor, Holder<Meta>::info()->api)) {
    if (&Holder<Meta>::content_of(meta) != content) continue;
    gst_buffer_remove_meta(buffer, meta);
    return;
  }
}

#define SINEW_INSTANTIATE_META(Meta)                      \
  template void attach(GstBuffer*, Meta);                 \
  template std::vector<const Meta*> find_all(GstBuffer*); \
  template void detach(GstBuffer*, const Meta*)
SINEW_INSTANTIATE_META(InputMeta);
SINEW_INSTANTIATE_META(TensorMeta);
SINEW_INSTANTIATE_META(ProposalMeta);
SINEW_INSTANTIATE_META(PoseMeta);

Affine scale_between(const FrameGeometry& from, const FrameGeometry& to) {
  const Rect old_frame = FrameGeometry::whole(from.stored).visible;
  const Rect new_frame = FrameGeometry::whole(to.stored).visible;
  const float widening = from.pixel_aspect / to.pixel_aspect;
  const float scale =
      std::min(new_frame.width / (old_frame.width * widening), new_frame.height / old_frame.height);
  return Affine::shift(new_frame.width / 2, new_frame.height / 2) * Affine::scale(scale * widening, scale) *
         Affine::shift(-old_frame.width / 2, -old_frame.height / 2);
}

Buffer with_writable_metas(Buffer buffer, FrameCounters* counters) {
  if (gst_buffer_is_writable(buffer.get())) return buffer;
  Buffer copy(gst_buffer_copy(buffer.get()));
  if (!copy) fail("cannot add results to this frame, because its memory can be neither shared nor copied");
  const bool shares_pixels = gst_buffer_n_memory(copy.get()) == 0 ||
                             gst_buffer_peek_memory(copy.get(), 0) == gst_buffer_peek_memory(buffer.get(), 0);
  if (shares_pixels) {
    // If the original went back to its pool now, the pool would find its memory in use and discard it.
    gst_buffer_add_parent_buffer_meta(copy.get(), buffer.get());
  } else if (counters) {
    ++counters->copies;
  }
  return copy;
}

void copy_content_metas(GstBuffer* from, GstBuffer* to) {
  GstMetaTransformCopy whole{.region = false, .offset = 0, .size = static_cast<gsize>(-1)};
  gpointer cursor = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta(from, &cursor)) {
    const GstMetaInfo* info = meta->info;
    const bool about_memory = info->api == GST_PARENT_BUFFER_META_API_TYPE ||
                              gst_meta_api_type_has_tag(info->api, g_quark_from_static_string("memory"));
    if (!about_memory && info->transform_func)
      info->transform_func(to, meta, from, _gst_meta_transform_copy, &whole);
  }
}

}  // namespace sinew::gst
