#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "core/motion/angles.h"
#include "core/motion/rules.h"
#include "python/native/people.h"
#include "python/native/values.h"

namespace sinew::python {
namespace {

nb::dict angles(nb::handle people, bool in_world) {
  PoseSet set = to_pose_set(people);
  add_angles(set, frame_geometry_of(people));
  nb::dict columns;
  for (const std::string& name : angle_names(*set.skeleton)) {
    std::vector<float> degrees;
    for (const Pose& pose : set.poses) {
      const std::vector<Angle>& seen = in_world ? pose.world_angles : pose.angles;
      const auto angle = std::ranges::find(seen, name, &Angle::name);
      degrees.push_back(angle == seen.end() ? NAN : angle->degrees);
    }
    columns[to_str(name)] = to_array(Tensor::of({std::ssize(degrees)}, degrees));
  }
  return columns;
}

/// The fields of each, in the order of sinew.Event.
nb::list to_list(const std::vector<RuleEvent>& events) {
  nb::list list;
  for (const RuleEvent& event : events) {
    list.append(nb::make_tuple(to_str(event.event), to_str(event.rule), event.id, to_seconds(event.pts),
                               to_seconds(event.onset_pts), event.count ? nb::cast(*event.count) : nb::none(),
                               to_seconds(event.duration),
                               event.direction.empty() ? nb::none() : nb::object(to_str(event.direction)),
                               event.angle ? nb::cast(*event.angle) : nb::none()));
  }
  return list;
}

nb::list update(Monitor& monitor, nb::handle people, nb::handle seconds) {
  const FrameGeometry geometry = frame_geometry_of(people);
  const FrameLabel frame{
      .pts = to_time(seconds), .size = geometry.stored, .orientation = geometry.orientation};
  return to_list(monitor.update(frame, to_pose_set(people)));
}

nb::dict counts(const Monitor& monitor) {
  nb::dict by_rule;
  for (const RuleStatus& rule : monitor.status()) by_rule[to_str(rule.name)] = rule.count;
  return by_rule;
}

}  // namespace

void bind_motion(nb::module_& module) {
  module.def("angles", angles);
  // These keep the GIL, which is all the locking that a monitor needs.
  nb::class_<Monitor>(module, "Monitor")
      .def_static("load", [](nb::handle path) { return Monitor(Rules::load(to_string(path))); })
      .def_static("parse", [](const nb::str& text) { return Monitor(Rules::parse(text.c_str())); })
      .def("update", update)
      .def("finish", [](Monitor& monitor) { return to_list(monitor.finish()); })
      .def("counts", counts);
}

}  // namespace sinew::python
