#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/pose/inference.h"

namespace sinew {

struct ParserOptions {
  /// Empty means the family's own default.
  std::optional<float> min_score;
  int max_poses = 150;
  Time max_age = std::chrono::milliseconds(1000);
  bool smoothing = true;
  /// Move the newest result forward to each frame's time, instead of holding it.
  bool prediction = true;
  bool masks = false;
  /// How often a resting detector looks for newcomers.
  Time search_interval = std::chrono::milliseconds(500);
  /// More frames are sure to come, so the first needs as much evidence as any. A cascade sets it from the
  /// frame.
  bool is_video = false;

  bool operator==(const ParserOptions&) const = default;
};

/// What the last parser tells the converters upstream after each result.
struct Guidance {
  struct Followed {
    Region region;
    /// Upright pixels a second.
    Point velocity;
  };

  /// The frame that the regions were found in.
  Time time{0};
  FrameGeometry geometry;
  std::vector<Followed> followed;
  int max_poses = 1;
  /// How long after its last search a first-stage detector may rest.
  Time rest{0};
  /// Where those are whom the detector has missed lately, or who have just been lost.
  std::vector<Region> sought;
};

/// Everything between a model's tensors and steady, tracked poses, for one stream.
class PoseParser {
 public:
  /// Throws for a model with Role::None.
  explicit PoseParser(std::shared_ptr<const ModelDescription> model);
  ~PoseParser();

  /// Decodes, tracks and smooths. Call it once for each result, in order. Mask tensors may be missing even
  /// though masks are wanted. Throws if a tensor does not fit the family.
  void update(const Inference& inference, const ParserOptions& options);

  /// The newest result as it should look in this frame, or no poses once it is older than `max_age`.
  PoseSet poses_at(const FrameStamp& frame, const ParserOptions& options) const;
  /// A detector's newest findings. Null for other roles, and before the first result.
  std::shared_ptr<const Proposals> proposals() const;
  /// Null for roles that steer nothing, and before the first result.
  std::shared_ptr<const Guidance> guidance() const;
  /// Whether `max_poses` left someone out of the newest result.
  bool is_full() const;
  /// An id that no track has had or will have, for someone who is found by other means.
  int new_id();

  /// Forgets everyone, as after a seek.
  void reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sinew
