#pragma once

#include <string>
#include <vector>

#include "core/pose/pose.h"

namespace sinew::test {

struct LabelledPerson {
  /// A score of zero marks a joint that has no label.
  std::vector<Keypoint> joints;
  Rect box;
  float area = 0;
  bool is_crowd = false;
};

struct LabelledPhoto {
  std::string path;
  std::vector<LabelledPerson> people;
};

/// Finding such a person is neither right nor wrong.
bool is_ignored(const LabelledPerson& person);

std::vector<LabelledPhoto> read_coco(const std::string& folder);

/// COCO's keypoint AP, from 0 to 100. `found` has an item for each photo, with poses of 17 joints.
double average_precision(const std::vector<LabelledPhoto>& photos, std::vector<std::vector<Pose>> found);

}  // namespace sinew::test
