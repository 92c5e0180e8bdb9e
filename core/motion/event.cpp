#include "core/motion/event.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace sinew {
namespace {

using Json = nlohmann::ordered_json;

Json nanoseconds(std::optional<Time> time) { return time ? Json(time->count()) : Json(); }
double in_seconds(Time time) { return std::nearbyint(static_cast<double>(time.count()) / 1e3) / 1e6; }

}  // namespace

std::string event_json_line(const RuleEvent& event, const FrameLabel& frame) {
  Json line{{"event", event.event},
            {"rule", event.rule},
            {"id", event.id},
            {"pts", nanoseconds(event.pts)},
            {"onset_pts", nanoseconds(event.onset_pts)}};
  if (event.count) line["count"] = *event.count;
  if (event.duration) line["duration"] = in_seconds(*event.duration);
  if (!event.direction.empty()) line["direction"] = event.direction;
  if (event.angle) line["angle"] = std::nearbyint(*event.angle * 10.0) / 10;
  if (!frame.stream.empty()) line["stream"] = frame.stream;
  if (frame.time) line["time"] = iso_8601(*frame.time);
  if (frame.position) line["position"] = in_seconds(*frame.position);
  return line.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace sinew
