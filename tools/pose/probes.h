#pragma once

#include <functional>
#include <optional>

#include "core/pose/pose.h"
#include "tools/pose/launch.h"

// Small conveniences for looking at what passes a pad.

namespace sinew::tools {

/// For a stream that tells no rate.
inline constexpr Time kUsualFrameTime = std::chrono::milliseconds(40);

/// For as long as the pad lives.
gulong add_probe(GstPad* pad, GstPadProbeType type, std::function<GstPadProbeReturn(GstPadProbeInfo*)> probe);
/// Calls `notify` with the caps of each caps event, before the event goes on.
void on_caps(GstPad* pad, std::function<void(const GstStructure*)> notify);
/// Takes the tags whose names are `unwanted` out of all that pass.
void drop_tags(GstPad* pad, std::function<bool(const char*)> unwanted);
/// Calls `notify` with each piece of a file that is pushed to this sink pad or pulled through it.
void on_bytes(GstPad* pad, std::function<void(uint64_t offset, GstPadProbeInfo*)> notify);

/// The same for a track before and after its decoder.
std::string stream_id(GstPad* pad);
/// Empty unless the pad's segment is one of time.
std::optional<GstSegment> segment_of(GstPad* pad);
/// What a player would show as the time of a buffer on this pad. Timestamps can start anywhere.
std::optional<Time> stream_time(GstPad* pad, GstBuffer* buffer);
/// How long after the start a timestamp is played. Empty if the segment leaves it out.
std::optional<Time> running_time(GstPad* pad, GstClockTime stamp);

/// A buffer's bytes, for as long as this lives.
class MappedBuffer {
 public:
  explicit MappedBuffer(GstBuffer* buffer) : buffer_(buffer) { gst_buffer_map(buffer, &map_, GST_MAP_READ); }
  ~MappedBuffer() { gst_buffer_unmap(buffer_, &map_); }
  MappedBuffer(const MappedBuffer&) = delete;
  MappedBuffer& operator=(const MappedBuffer&) = delete;

  std::string_view bytes() const { return {reinterpret_cast<const char*>(map_.data), map_.size}; }

 private:
  GstBuffer* buffer_;
  GstMapInfo map_{};
};

}  // namespace sinew::tools
