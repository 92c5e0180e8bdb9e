#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/pose/pose_json.h"

namespace sinew {

/// Something that a rule has seen happen.
struct RuleEvent {
  /// `enter`, `leave`, `count`, `cross`, `repetition`, `fall` or `recover`.
  std::string event;
  std::string rule;
  /// The first id that the person had.
  int id = 0;
  /// The frame at which the rule became sure.
  std::optional<Time> pts;
  /// The frame at which it happened, which may be earlier.
  std::optional<Time> onset_pts;
  /// People in the zone, crossings in this direction, or this person's repetitions.
  std::optional<int> count;
  /// The time spent in the zone, or on the floor.
  std::optional<Time> duration;
  /// Of a crossing: `left`, `right`, `up` or `down`.
  std::string direction;
  /// Of a repetition, in degrees.
  std::optional<float> angle;

  bool operator==(const RuleEvent&) const = default;
};

/// One line of JSON, with its newline. The frame gives `stream`, `time` and `position`.
std::string event_json_line(const RuleEvent& event, const FrameLabel& frame);

enum class RuleType { Zone, Line, Repetition, Fall };

/// Where a rule stands, for an overlay or a dashboard.
struct RuleStatus {
  std::string name;
  RuleType type = RuleType::Zone;
  /// A zone's corners or a line's ends, in fractions of the upright picture.
  std::vector<Point> outline;
  /// People in the zone or on the floor now; crossings or repetitions so far.
  int count = 0;
  /// A line's crossings in each of its two directions.
  std::map<std::string, int> by_direction;
  /// By the id of a pose in the newest frame: that person's repetitions, or 1 if they have fallen.
  std::map<int, int> by_pose;
};

}  // namespace sinew
