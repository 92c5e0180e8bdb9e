#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/pose/pose.h"
#include "python/native/bindings.h"

// A PoseSet has a struct for each person. sinew.People has an array for each field, with a row for each
// person.

namespace sinew::python {

/// The joints that a model gives, whether or not anybody is seen.
struct Skeletons {
  std::shared_ptr<const Skeleton> body;
  /// Only the name and the skeleton of each are set.
  std::vector<Part> parts;
};

/// The fields of a sinew.People that describe the people themselves.
nb::dict to_fields(const PoseSet& set, const Skeletons& skeletons, bool has_masks);
/// From a sinew.People, whose arrays the user may have changed. Throws if their shapes do not agree.
PoseSet to_pose_set(nb::handle people);
FrameGeometry frame_geometry_of(nb::handle people);

}  // namespace sinew::python
