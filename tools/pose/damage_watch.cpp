#include "tools/pose/damage_watch.h"

#include <algorithm>
#include <map>

#include "core/base/error.h"
#include "tools/pose/paths.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

using Format = ContainerCheck::Format;

constexpr size_t kPieceSize = 1 << 16;
/// MPEG-4 marks a repeated picture with a frame of at most this size, for which the decoder gives nothing.
constexpr size_t kPlaceholderSize = 8;

std::optional<ContainerCheck> check_for(GstElement* demuxer, const GstStructure* type, bool is_streamed) {
  static const std::map<std::string_view, Format> formats{
      {"qtdemux", Format::Mp4},  {"matroskademux", Format::Matroska}, {"avidemux", Format::Avi},
      {"flvdemux", Format::Flv}, {"asfdemux", Format::Asf},           {"tsdemux", Format::TransportStream}};
  const auto found = formats.find(factory_name(demuxer));
  if (found == formats.end()) return std::nullopt;
  if (found->second == Format::Avi && is_streamed) return ContainerCheck(Format::StreamedAvi);
  int packet_size = 0;
  gst_structure_get_int(type, "packetsize", &packet_size);
  return ContainerCheck(found->second, packet_size);
}

/// `times` is sorted.
Time usual_interval(const std::vector<Time>& times) {
  std::vector<Time> intervals;
  for (size_t i = 1; i < times.size(); ++i) intervals.push_back(times[i] - times[i - 1]);
  std::ranges::sort(intervals);
  return intervals.empty() ? kUsualFrameTime : intervals[intervals.size() / 2];
}

}  // namespace

DamageWatch::DamageWatch(const Input& input) : path_(input.path()) {
  if (path_ && is_stream(*path_)) path_.reset();
}

void DamageWatch::watch_demuxer(GstElement* demuxer, const GstStructure* type) {
  const std::lock_guard lock(mutex_);
  container_ = check_for(demuxer, type, !path_);
  bytes_ = pad_of(demuxer, "sink");
  on_bytes(bytes_.get(), [this](uint64_t offset, GstPadProbeInfo* info) {
    const MappedBuffer piece(GST_PAD_PROBE_INFO_BUFFER(info));
    const std::lock_guard lock(mutex_);
    if (container_) container_->feed(offset, piece.bytes());
    bytes_seen_ = std::max<uint64_t>(bytes_seen_, offset + piece.bytes().size());
  });
  const auto found_track = +[](GstElement*, GstPad* pad, DamageWatch* self) { self->watch_track(pad); };
  g_signal_connect(demuxer, "pad-added", G_CALLBACK(found_track), this);
}

void DamageWatch::watch_track(GstPad* coded) {
  if (!g_str_has_prefix(GST_PAD_NAME(coded), "video")) return;
  const std::lock_guard lock(mutex_);
  Track* track = &tracks_.emplace_back(Track{Pad(GST_PAD(gst_object_ref(coded)))});
  add_probe(coded, GST_PAD_PROBE_TYPE_BUFFER, [this, track](GstPadProbeInfo* info) {
    note_coded_frame(*track, GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  });
}

void DamageWatch::note_coded_frame(Track& track, GstBuffer* frame) {
  const GstClockTime stamp = GST_BUFFER_PTS_IS_VALID(frame) ? GST_BUFFER_PTS(frame) : GST_BUFFER_DTS(frame);
  const std::lock_guard lock(mutex_);
  if (is_stopped_ || !GST_CLOCK_TIME_IS_VALID(stamp)) return;
  if (!track.first_keyframe && !GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_DELTA_UNIT))
    track.first_keyframe = Time(stamp);
  // No player shows what comes before the first keyframe, or what the file's edit list leaves out.
  const std::optional<Time> time = running_time(track.pad.get(), stamp);
  if (!time || !track.first_keyframe || Time(stamp) < *track.first_keyframe) return;
  ++track.frames;
  if (gst_buffer_get_size(frame) > kPlaceholderSize) track.times.push_back(*time);
}

void DamageWatch::watch_frames(GstPad* decoded) {
  decoded_.reset(GST_PAD(gst_object_ref(decoded)));
  add_probe(decoded, GST_PAD_PROBE_TYPE_BUFFER, [this](GstPadProbeInfo* info) {
    const auto time = running_time(decoded_.get(), GST_BUFFER_PTS(GST_PAD_PROBE_INFO_BUFFER(info)));
    const std::lock_guard lock(mutex_);
    if (!is_stopped_) decoded_times_.push_back(time.value_or(Time(0)));
    return GST_PAD_PROBE_OK;
  });
}

void DamageWatch::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  container_.reset();
}

std::optional<std::string> DamageWatch::damage() {
  const std::lock_guard lock(mutex_);
  if (is_stopped_ || !bytes_) return std::nullopt;
  const auto damage = container_damage();
  return damage ? damage : undecoded_frames();
}

std::optional<std::string> DamageWatch::container_damage() {
  if (!container_) return std::nullopt;
  // A demuxer that has an index reads only the frames.
  while (const auto offset = path_ ? container_->wanted() : std::nullopt) {
    const std::string piece = read_part(*path_, static_cast<int64_t>(*offset), kPieceSize);
    if (piece.empty()) break;
    container_->feed(*offset, piece);
  }
  gint64 size = 0;
  const bool knows_size = gst_pad_peer_query_duration(bytes_.get(), GST_FORMAT_BYTES, &size) && size > 0;
  return container_->damage(knows_size ? size : bytes_seen_);
}

/// Counting alone would not do, as a track may also hold single fields and frames that are never shown.
/// Those lie within half an interval of a frame that is.
std::optional<std::string> DamageWatch::undecoded_frames() {
  const auto track =
      std::ranges::find(tracks_, stream_id(decoded_.get()), [](auto& it) { return stream_id(it.pad.get()); });
  if (track == tracks_.end() || decoded_times_.size() >= track->frames) return std::nullopt;
  std::ranges::sort(decoded_times_);
  const Time reach = usual_interval(decoded_times_) * 3 / 4;
  std::vector<Time> lost;
  for (const Time time : track->times) {
    const auto nearby = std::ranges::lower_bound(decoded_times_, time - reach);
    if (nearby == decoded_times_.end() || *nearby > time + reach) lost.push_back(time);
  }
  if (lost.empty()) return std::nullopt;
  return concat("it is damaged: ", track->frames - decoded_times_.size(), " of its ", track->frames,
                " frames cannot be decoded, from ", with_decimals(seconds(std::ranges::min(lost)), 1),
                " s on");
}

}  // namespace sinew::tools
