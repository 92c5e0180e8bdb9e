#include "gst-plugins/memory/format_converter.h"

#include "gst-plugins/memory/frame_memory.h"
#include "gst-plugins/memory/frame_use.h"

namespace sinew::gst {
namespace {

Caps readable() { return Caps(gst_caps_from_string(readable_caps().c_str())); }

std::string foreign_caps() {
  const Caps known = readable();
  std::vector<const char*> names;
  guint count = 0;
  const GstVideoFormat* all = gst_video_formats_raw(&count);
  for (const GstVideoFormat format : std::span(all, count)) {
    const char* name = gst_video_format_to_string(format);
    const Caps one(gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, name, nullptr));
    if (!gst_caps_can_intersect(one.get(), known.get())) names.push_back(name);
  }
  return concat("video/x-raw, format = (string) { ", join(names), " }");
}

Caps filtered_by(GstCaps* first, GstCaps* second) {
  return Caps(gst_caps_intersect_full(first, second ? second : first, GST_CAPS_INTERSECT_FIRST));
}

/// The frames in system memory among `frames`, as they could be made in the formats of `formats`.
Caps converted(GstCaps* frames, GstCaps* formats) {
  const Caps system_memory(gst_caps_new_empty_simple("video/x-raw"));
  const Caps any_format(gst_caps_make_writable(filtered_by(frames, system_memory.get()).release()));
  for (guint i = 0; i < gst_caps_get_size(any_format.get()); ++i) {
    gst_structure_remove_fields(gst_caps_get_structure(any_format.get(), i), "format", "colorimetry",
                                "chroma-site", nullptr);
  }
  return filtered_by(any_format.get(), formats);
}

}  // namespace

std::string FormatConverter::sink_caps() { return readable_caps() + "; " + foreign_caps(); }

bool FormatConverter::answer_caps(GstQuery* query, GstPad* other) {
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  const Caps peer(gst_pad_peer_query_caps(other, nullptr));
  const Caps known = readable();
  const Caps foreign(gst_caps_from_string(foreign_caps().c_str()));
  const Caps native = filtered_by(peer.get(), known.get());
  const Caps others = GST_PAD_IS_SRC(other)
                          ? converted(native.get(), foreign.get())
                          : converted(filtered_by(peer.get(), foreign.get()).get(), known.get());
  // Formats that need no conversion come first, whatever order the filter has.
  const auto filtered = [&](GstCaps* caps) { return filtered_by(filter ? filter : caps, caps).release(); };
  gst_query_set_caps_result(query,
                            Caps(gst_caps_merge(filtered(native.get()), filtered(others.get()))).get());
  return true;
}

std::unique_ptr<FormatConverter> FormatConverter::for_caps(GstCaps* caps, GstPad* src_pad) {
  if (gst_caps_can_intersect(caps, readable().get())) return nullptr;
  const Caps possible = converted(caps, readable().get());
  Caps chosen(gst_pad_peer_query_caps(src_pad, possible.get()));
  // If downstream takes none of them, it says so when the frames come.
  chosen.reset(gst_caps_copy_nth(gst_caps_is_empty(chosen.get()) ? possible.get() : chosen.get(), 0));
  GstStructure* fields = gst_caps_get_structure(chosen.get(), 0);
  const VideoFormat from = VideoFormat::from_caps(caps);
  const bool is_yuv = from.pixels.model == ColorModel::Yuv;
  gst_structure_fixate_field_string(fields, "format", is_yuv ? "Y42B" : "RGBA");
  chosen.reset(gst_caps_fixate(chosen.release()));
  // The converter changes neither primaries nor transfer, so HDR frames must still say that they are.
  const char* colours = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
  if (colours && is_yuv && VideoFormat::from_caps(chosen.get()).pixels.model == ColorModel::Yuv &&
      !gst_structure_has_field(fields, "colorimetry")) {
    gst_caps_set_simple(chosen.get(), "colorimetry", G_TYPE_STRING, colours, nullptr);
  }
  return std::make_unique<FormatConverter>(caps, std::move(chosen));
}

FormatConverter::FormatConverter(const GstCaps* from, Caps to)
    : caps_(std::move(to)),
      from_(VideoFormat::from_caps(from).info),
      to_(VideoFormat::from_caps(caps_.get()).info),
      converter_(gst_video_converter_new(&from_, &to_, nullptr), gst_video_converter_free),
      frames_(caps_.get()) {
  if (!converter_) fail(ErrorKind::Frame, "cannot convert frames from ", from_.finfo->name);
}

Buffer FormatConverter::convert(GstBuffer* frame) {
  Buffer result = frames_.take({to_.width, to_.height});
  copy_frame_details(frame, result.get());
  GstVideoFrame source;
  GstVideoFrame target;
  if (!gst_video_frame_map(&source, &from_, frame, GST_MAP_READ))
    fail(ErrorKind::Frame, "a buffer of ", gst_buffer_get_size(frame), " bytes is no ", from_.finfo->name,
         " frame");
  if (gst_video_frame_map(&target, &to_, result.get(), GST_MAP_WRITE)) {
    gst_video_converter_frame(converter_.get(), &source, &target);
    gst_video_frame_unmap(&target);
  }
  gst_video_frame_unmap(&source);
  return result;
}

}  // namespace sinew::gst
