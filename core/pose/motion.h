#pragma once

#include <span>
#include <vector>

#include "core/pose/one_euro.h"
#include "core/pose/pose.h"

namespace sinew {

/// The velocities of some points, and how far to trust them. Jitter does not carry over from one result to
/// the next, nor does motion that is quick for the rate of results, and so neither is predicted.
class Momentum {
 public:
  struct Sample {
    Point velocity;
    float weight = 1;
  };

  void update(std::span<const Sample> samples, float elapsed);
  /// Zero until there has been an update.
  Point trusted(size_t index) const;

 private:
  std::vector<Point> velocities_;
  /// Running sums of the speeds that were expected, and of how much of them came about.
  float expected_ = 0;
  float carried_ = 0;
};

/// One person's pose over time: smoothed, and carried forward between results.
class Motion {
 public:
  void update(const Pose& seen, Time time, bool smoothing);

  /// As of the last update: smoothed, and as the model found it.
  const Pose& pose() const { return pose_; }
  const Pose& seen() const { return seen_; }
  Time time() const { return time_; }
  /// The body's extent, which follows its box slowly and is never zero.
  float size() const { return size_; }
  /// Of the body as a whole, a second.
  Point velocity() const { return velocity_; }

  /// The pose at a later time. No joint goes further than a fraction of the body's size.
  Pose predict(Time time) const;

 private:
  Pose smooth(const Pose& seen, float elapsed);
  void measure_velocities(const Pose& next, float elapsed);

  Pose pose_;
  Pose seen_;
  Time time_{0};
  float size_ = 0;
  OneEuroFilter positions_;
  OneEuroFilter depths_;
  OneEuroFilter world_;

  Point velocity_;
  /// The body's travel is steadier than the swing of its limbs, so each earns its own trust.
  Momentum body_;
  Momentum limbs_;
};

}  // namespace sinew
