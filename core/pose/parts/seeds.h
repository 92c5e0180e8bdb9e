#pragma once

// What a body's joints say about where its hands and its face are. Poses are in upright pixels.

#include <optional>

#include "core/describe/family.h"
#include "core/pose/inference.h"

namespace sinew {

/// Which of a person's parts it is. Sides are their own.
enum class PartName { LeftHand, RightHand, Face };
inline constexpr std::array kPartNames{PartName::LeftHand, PartName::RightHand, PartName::Face};

inline PartKind kind_of(PartName name) { return name == PartName::Face ? PartKind::Face : PartKind::Hands; }

struct Seed {
  /// Wide enough to hold the part even if the joints are a little off.
  Region crop;
  /// Where the part joins the body: the wrist, or the nose.
  Point anchor;
  /// The joints that lead to it are in view, so the body model has not had to guess.
  bool is_sure = false;
};

/// Empty for a part that is hidden, outside the picture, or too small to make out. It goes by the joints'
/// names, and so works for any skeleton that has the usual ones.
std::optional<Seed> seed_of(PartName name, const Pose& body, const Skeleton& skeleton);

/// Whether the person is so near that their trunk is not all in view. Their arms may then leave the picture
/// and come back, or the whole pose may have been made up round a hand.
bool is_close(const Pose& body, const Skeleton& skeleton, const Rect& picture);

}  // namespace sinew
