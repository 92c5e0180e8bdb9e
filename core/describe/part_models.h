#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/describe/family.h"

namespace sinew {

/// The models that find one kind of part, as paths for `load_model`.
struct PartModels {
  PartKind kind = PartKind::Hands;
  /// What a pose calls these parts: `left_hand` and `right_hand`, or `face`.
  std::vector<std::string> names;
  std::shared_ptr<const Skeleton> skeleton;
  /// Searches the whole picture, for close-ups. Empty if a bundle has none and the catalog's is not
  /// installed.
  std::string finder;
  /// Corrects the crop that the body's joints suggest. Where there is no model for just that, the finder
  /// does.
  std::string refiner;
  std::string landmarks;
};

/// Each of `parts` is a catalog name, a MediaPipe bundle or a landmark model's file. If the body's `model` is
/// a bundle that holds them, `hands` and `face` mean its own. Hands come first in the result. Like
/// `find_stages`, this never touches the network.
std::vector<PartModels> find_parts(const std::vector<std::string>& parts, const std::string& model);

/// `hands` or `face`, which is also the catalog's usual entry for that kind.
const char* name_of(PartKind kind);

}  // namespace sinew
