#pragma once

#include <vector>

#include "core/pose/one_euro.h"
#include "core/pose/pose.h"

namespace sinew {

/// One person's pose over time: smoothed, and carried forward between results.
class Motion {
 public:
  void update(const Pose& seen, Time time, bool smoothing);

  /// As of the last update.
  const Pose& pose() const { return pose_; }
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
  Time time_{0};
  float size_ = 0;
  OneEuroFilter positions_;
  OneEuroFilter depths_;
  OneEuroFilter world_;

  Point velocity_;
  std::vector<Point> joint_velocities_;
  /// Running sums for the least-squares share of a velocity that has carried over to the next result.
  float carried_ = 0;
  float expected_ = 0;
};

}  // namespace sinew
