#pragma once

#include <array>
#include <optional>

#include "core/pose/anatomy.h"
#include "core/pose/inference.h"

namespace sinew {

/// What someone looks like: the colour of each part of their body, from the hair to the shins. Left and right
/// count as one, so it holds whichever way they face.
class Appearance {
 public:
  /// Of nobody: it says nothing for or against anyone.
  Appearance() = default;
  /// Samples an RGB thumbnail along the torso and limbs. `to_thumbnail` maps the pose's coordinates to its
  /// pixels, and what lies outside `picture` is only a crop's padding.
  Appearance(const Pose& pose, const Anatomy& anatomy, const Tensor& thumbnail, const Affine& to_thumbnail,
             const Rect& picture);

  /// From 0 for the same colours to 1. Empty if the two have too few parts in common to tell.
  std::optional<float> difference(const Appearance& other) const;
  /// How much of what this has seen the other shows too, from 0 to 1.
  float share_shown_by(const Appearance& other) const;
  bool is_empty() const { return !difference(*this); }
  /// Moves each part towards what was seen, by up to `share`.
  void learn(const Appearance& seen, float share);
  /// The light on the whole scene has changed by this factor.
  void relight(float gain);

  static constexpr size_t kParts = 9;

 private:
  /// The logarithm of the brightness, and two ratios between channels, which a change of light hardly moves.
  using Colour = std::array<float, 3>;
  struct Part {
    /// The mean and the variance of the samples. A patterned part is allowed to differ more.
    Colour mean{};
    Colour variance{};
    /// How much of it was seen, and how surely, from 0 to 1.
    float weight = 0;
  };
  std::array<Part, kParts> parts_;
};

/// The box round the torso and thighs, which is what hides another person and what must be in view to know
/// this one.
Rect trunk_box(const Pose& pose, const Anatomy& anatomy);

}  // namespace sinew
