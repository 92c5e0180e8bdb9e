#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/pose/pose.h"

namespace sinew {

/// What a line of a pose file says about its frame.
struct FrameLabel {
  std::optional<Time> pts;
  Size size;
  std::optional<Orientation> orientation;
  std::string stream;
  /// UTC, for live streams.
  std::optional<std::chrono::system_clock::time_point> time;
  /// Where a player would show the frame, for streams that are not live. It is written in seconds.
  std::optional<Time> position;
  /// The camera is out of reach, so the lack of poses does not mean that nobody is there.
  bool camera_lost = false;
  /// The part of the buffer that is picture, if not all of it, and a pixel's width over its height.
  std::optional<Rect> crop;
  float pixel_aspect = 1;
};

inline FrameGeometry geometry_of(const FrameLabel& frame) {
  return {frame.size, frame.crop.value_or(FrameGeometry::whole(frame.size).visible), frame.pixel_aspect,
          frame.orientation.value_or(Orientation::Identity)};
}

/// UTC to the millisecond, as in `2023-11-14T22:13:20.042Z`.
std::string iso_8601(std::chrono::system_clock::time_point time);

/// One line of JSON, with its newline. `set.skeleton` is null while no model has loaded.
std::string pose_json_line(const FrameLabel& frame, const PoseSet& set);

struct PoseRecord {
  FrameLabel frame;
  PoseSet set;
};

/// Reads such a line back, and passes over fields that it does not know. A skeleton that is not built in
/// keeps its name, and gets numbered joints. Throws an error that names the field at fault.
PoseRecord parse_pose_json_line(std::string_view line);

}  // namespace sinew
