#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/pose/pose.h"

namespace sinew {

/// What is hidden.
enum class Privacy { None, Heads, People, Background, All };
enum class PrivacyStyle { Blur, Mask };

/// Makes the tints that hide things in the frames of one stream. When in doubt it hides more: the whole of a
/// frame that has no result, and for a moment the place of someone who was missed.
class PrivacyFilter {
 public:
  /// `set` is null for a frame without poses. The tints go before those that the list has.
  void add(Privacy what, PrivacyStyle style, const PoseSet* set, Size frame, std::optional<Time> pts,
           DrawList& list);

 private:
  struct Place {
    Rect area;
    bool is_round = false;
    /// The size of a head there, which says how much blur it takes.
    float head = 0;
    Time age{0};
  };

  void follow(Privacy what, const PoseSet& set);

  /// By id, and for frames of this size.
  std::map<int, Place> places_;
  Size frame_;
  std::optional<Time> pts_;
};

}  // namespace sinew
