#include "tools/pose/mp4_demuxer.h"

#include <algorithm>

#include "tools/pose/byte_order.h"

namespace sinew::tools {
namespace {

using namespace std::string_view_literals;

/// One of the two versions of the `mvhd` box. The length follows the four bytes of the timescale.
struct MovieHeader {
  std::string_view start;
  size_t length_offset;
  size_t length_size;

  size_t end() const { return length_offset + length_size; }
};

constexpr MovieHeader kMovieHeaders[] = {{"\0\0\0\x6cmvhd\0\0\0\0"sv, 24, 4},
                                         {"\0\0\0\x78mvhd\1\0\0\0"sv, 32, 8}};
constexpr size_t kLongestHeader = 40;

/// qtdemux compares the movie's length with times in the media, which are later in a file that was trimmed
/// or has reordered frames, and so it stops early. It also drops a track that is much shorter than the movie.
/// It does neither when the length is 0, which stands for unknown, so that is what it gets to see.
class LengthHider {
 public:
  LengthHider(GstElement* demuxer, std::function<void(Time)> found_length)
      : demuxer_(demuxer), found_length_(std::move(found_length)) {}

  void operator()(uint64_t offset, GstPadProbeInfo* info) {
    if (demuxer_->numsrcpads > 0) return;
    // The header may lie across pieces of a download.
    if (offset != next_offset_) window_.clear();
    const size_t earlier = window_.size();
    window_ += MappedBuffer(GST_PAD_PROBE_INFO_BUFFER(info)).bytes();
    next_offset_ = offset + window_.size() - earlier;
    for (const MovieHeader& header : kMovieHeaders) hide(header, earlier, info);
    window_.erase(0, window_.size() - std::min(window_.size(), kLongestHeader));
  }

 private:
  void hide(const MovieHeader& header, size_t earlier, GstPadProbeInfo* info) const {
    const size_t start = window_.find(header.start);
    if (start == std::string::npos) return;
    const size_t from = std::max(start + header.length_offset, earlier);
    const size_t to = std::min(start + header.end(), window_.size());
    if (from >= to) return;
    info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
    gst_buffer_memset(GST_PAD_PROBE_INFO_BUFFER(info), from - earlier, 0, to - from);
    if (to < start + header.end()) return;
    const char* field = window_.data() + start + header.length_offset;
    const uint64_t timescale = big_endian(field - 4, 4);
    const uint64_t length = big_endian(field, header.length_size);
    if (timescale > 0 && length > 0)
      found_length_(Time(gst_util_uint64_scale(length, GST_SECOND, timescale)));
  }

  GstElement* demuxer_;
  std::function<void(Time)> found_length_;
  std::string window_;
  uint64_t next_offset_ = 0;
};

/// Reordered frames are shown late by the time of the first. With no edit list to say so, qtdemux ends the
/// segment that much too early, and the decoder would drop the last frames.
void allow_for_reordering(GstElement*, GstPad* pad, gpointer) {
  if (!g_str_has_prefix(GST_PAD_NAME(pad), "video")) return;
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [pad](GstPadProbeInfo* info) {
    const GstClockTime delay = GST_BUFFER_PTS(GST_PAD_PROBE_INFO_BUFFER(info));
    std::optional<GstSegment> segment = segment_of(pad);
    if (segment && segment->start == 0 && GST_CLOCK_TIME_IS_VALID(segment->stop) &&
        GST_CLOCK_TIME_IS_VALID(delay) && delay > 0) {
      segment->stop += delay;
      gst_pad_push_event(pad, gst_event_new_segment(&*segment));
    }
    return GST_PAD_PROBE_REMOVE;
  });
}

}  // namespace

void make_qtdemux_read_everything(GstElement* demuxer, std::function<void(Time)> found_length) {
  on_bytes(pad_of(demuxer, "sink").get(), LengthHider(demuxer, std::move(found_length)));
  g_signal_connect(demuxer, "pad-added", G_CALLBACK(allow_for_reordering), nullptr);
}

}  // namespace sinew::tools
