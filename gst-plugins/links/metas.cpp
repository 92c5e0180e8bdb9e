#include "gst-plugins/links/metas.h"

#include <gst/video/video.h>

#include <cmath>

#include "gst-plugins/base/copying.h"
#include "gst-plugins/links/neighbours.h"

namespace sinew::gst {
namespace {

template <typename Meta>
void move_by(Meta& meta, const Affine& map) {
  meta.to_frame = map * meta.to_frame;
}

void move_by(PoseMeta& meta, const Affine& map) {
  auto poses = std::make_shared<PoseSet>(*meta.poses);
  transform(*poses, map);
  meta.poses = std::move(poses);
}

Affine stretch(const GstVideoInfo& from, const GstVideoRectangle& to) {
  return Affine::shift(to.x, to.y) *
         Affine::scale(static_cast<float>(to.w) / from.width, static_cast<float>(to.h) / from.height);
}

/// A scaler says only the two sizes. If the picture's shape changes, the element shows whether it adds bars.
std::optional<Affine> map_of_scale(const GstVideoInfo& from, const GstVideoInfo& to, GstPad* origin) {
  const GstVideoRectangle whole{0, 0, to.width, to.height};
  const auto shape = [](const GstVideoInfo& info) {
    return 1.0 * info.width * std::max(info.par_n, 1) / info.height / std::max(info.par_d, 1);
  };
  const double widening = shape(to) / shape(from);
  GstVideoRectangle inside{.w = std::min<int>(to.width, std::floor(to.width / widening + 1e-6)),
                           .h = std::min<int>(to.height, std::floor(to.height * widening + 1e-6))};
  inside.x = (to.width - inside.w) / 2;
  inside.y = (to.height - inside.h) / 2;
  if (inside.x == 0 && inside.y == 0) return stretch(from, whole);
  const auto adds_borders = scaler_adds_borders(origin, {from.width, from.height}, {to.width, to.height});
  return adds_borders ? std::optional(stretch(from, *adds_borders ? inside : whole)) : std::nullopt;
}

/// What a transformation does to the coordinates in a frame, if that can be known.
std::optional<Affine> map_of(GQuark type, gpointer data, GstPad* origin) {
  if (GST_META_TRANSFORM_IS_COPY(type)) return Affine();
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) {
    const auto& [from, to] = *static_cast<GstVideoMetaTransform*>(data);
    return map_of_scale(*from, *to, origin);
  }
#ifdef GST_VIDEO_META_TRANSFORM_IS_MATRIX
  if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(type)) {
    const auto& [in_info, from, out_info, to, m] = *static_cast<GstVideoMetaTransformMatrix*>(data);
    if (m[2][0] != 0 || m[2][1] != 0 || m[2][2] != 1) return std::nullopt;
    // The matrix maps the indices of pixels, so a reversed axis starts one pixel short of the edge.
    const auto offset = [](const float* row) { return row[2] - std::min(row[0] + row[1], 0.0f); };
    return Affine::shift(to.x, to.y) *
           Affine{m[0][0], m[0][1], offset(m[0]), m[1][0], m[1][1], offset(m[1])} *
           Affine::shift(-from.x, -from.y);
  }
#endif
  return std::nullopt;
}

/// A GstMeta that holds a C++ object.
template <typename Meta>
struct Holder {
  GstMeta header;
  Meta content;
  /// The pad by which the meta entered the pipeline.
  GstPad* origin;

  static Holder& of(GstMeta* meta) { return *reinterpret_cast<Holder*>(meta); }

  static gboolean init(GstMeta* meta, gpointer origin, GstBuffer*) {
    std::construct_at(&of(meta).content);
    of(meta).origin = GST_PAD(gst_object_ref(origin));
    return true;
  }

  static void free(GstMeta* meta, GstBuffer*) {
    std::destroy_at(&of(meta).content);
    gst_object_unref(of(meta).origin);
  }

  static gboolean transform(GstBuffer* to, GstMeta* meta, GstBuffer*, GQuark type, gpointer data) {
    const std::optional<Affine> map = map_of(type, data, of(meta).origin);
    if (!map) return false;
    Meta content = of(meta).content;
    if (!GST_META_TRANSFORM_IS_COPY(type)) move_by(content, *map);
    attach(to, std::move(content), of(meta).origin);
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

/// Keeps the parent from its pool while the child has its memory, or the pool would discard or refill that.
void hold_parent(GstBuffer* child, GstBuffer* parent) {
  gst_buffer_add_parent_buffer_meta(child, parent);
  // Before 1.24 a buffer frees its metas ahead of its memory, which would let the parent go too early.
  static const GstMiniObjectFreeFunction free_buffer = GST_MINI_OBJECT(child)->free;
  GST_MINI_OBJECT(child)->free = [](GstMiniObject* dying) {
    std::vector<Buffer> parents;
    gpointer cursor = nullptr;
    while (GstMeta* meta = gst_buffer_iterate_meta_filtered(GST_BUFFER_CAST(dying), &cursor,
                                                            GST_PARENT_BUFFER_META_API_TYPE))
      parents.emplace_back(gst_buffer_ref(reinterpret_cast<GstParentBufferMeta*>(meta)->buffer));
    free_buffer(dying);
  };
}

}  // namespace

template <typename Meta>
void attach(GstBuffer* buffer, Meta meta, GstPad* src_pad) {
  Holder<Meta>::of(gst_buffer_add_meta(buffer, Holder<Meta>::info(), src_pad)).content = std::move(meta);
}

template <typename Meta>
std::vector<const Meta*> find_all(GstBuffer* buffer) {
  std::vector<const Meta*> all;
  gpointer cursor = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(buffer, &cursor, Holder<Meta>::info()->api)) {
    all.push_back(&Holder<Meta>::of(meta).content);
  }
  return all;
}

template <typename Meta>
void detach(GstBuffer* buffer, const Meta* content) {
  gpointer cursor = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(buffer, &cursor, Holder<Meta>::info()->api)) {
    if (&Holder<Meta>::of(meta).content != content) continue;
    gst_buffer_remove_meta(buffer, meta);
    return;
  }
}

#define SINEW_INSTANTIATE_META(Meta)                      \
  template void attach(GstBuffer*, Meta, GstPad*);        \
  template std::vector<const Meta*> find_all(GstBuffer*); \
  template void detach(GstBuffer*, const Meta*)
SINEW_INSTANTIATE_META(InputMeta);
SINEW_INSTANTIATE_META(TensorMeta);
SINEW_INSTANTIATE_META(PoseMeta);
SINEW_INSTANTIATE_META(RulesMeta);

std::pair<std::shared_ptr<Request>, Affine> find_request(GstBuffer* buffer, const Cascade& cascade) {
  for (const InputMeta* meta : find_all<InputMeta>(buffer)) {
    const auto found = std::ranges::find(meta->submissions, &cascade, &Cascade::Submission::cascade);
    if (found != meta->submissions.end()) return {found->request, meta->to_frame};
  }
  return {};
}

// gst_buffer_copy would copy memory that is marked NO_SHARE, as V4L2's and NVIDIA's is. That costs a frame's
// bytes, or for NVMM copies only the description of pixels that are still shared.
Buffer with_writable_metas(Buffer buffer, FrameCounters* counters) {
  if (gst_buffer_is_writable(buffer.get())) return buffer;
  Buffer child(gst_buffer_new());
  bool is_copy = false;
  for (guint i = 0; i < gst_buffer_n_memory(buffer.get()); ++i) {
    GstMemory* memory = gst_buffer_peek_memory(buffer.get(), i);
    gst_buffer_append_memory(child.get(), gst_memory_ref(memory));
    // GStreamer shares no memory that is mapped for writing.
    is_copy |= gst_buffer_peek_memory(child.get(), i) != memory;
  }
  copy_all_but_memory(buffer.get(), child.get(), [](const GstMetaInfo&) { return true; });
  if (!is_copy) hold_parent(child.get(), buffer.get());
  if (is_copy && counters) ++counters->copies;
  return child;
}

}  // namespace sinew::gst
