#include "core/motion/formats/clip.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/base/error.h"
#include "core/motion/formats/landmark.h"
#include "core/motion/formats/metric.h"
#include "core/pose/measure.h"

namespace sinew {
namespace {

/// For a photo.
constexpr double kUsualInterval = 1 / 30.0;
/// A longer time between two frames, in usual intervals, is a pause and says nothing about the rate.
constexpr float kPause = 3;
/// The floor is where the lower foot is for most of this many seconds before and after. A jump is shorter.
constexpr double kFloorSeconds = 1;
/// A limb that points at the camera looks shorter and none looks longer, so the longer views are trusted.
constexpr float kUnforeshortened = 0.9f;

Clip::Frame between(const Clip::Frame& before, const Clip::Frame& after, float share, bool is_seen) {
  Clip::Frame frame{.is_seen = is_seen};
  for (size_t i = 0; i < before.joints.size(); ++i) {
    frame.joints.push_back(before.joints[i] + (after.joints[i] - before.joints[i]) * share);
    frame.scores.push_back(is_seen ? std::min(before.scores[i], after.scores[i]) : 0);
  }
  return frame;
}

float lowest_of(const Clip::Frame& frame) { return std::ranges::min(frame.joints, {}, &Vec3::y).y; }

/// One camera cannot tell stepping closer from stepping down, so the floor follows the person. No joint is
/// ever below it.
void put_on_floor(Clip& clip) {
  std::vector<float> lowest;
  for (const Clip::Frame& frame : clip.frames) lowest.push_back(lowest_of(frame));
  const ptrdiff_t count = std::ssize(lowest);
  const ptrdiff_t reach = std::lround(std::min(kFloorSeconds / clip.interval, 1000.0));
  for (ptrdiff_t i = 0; i < count; ++i) {
    const float floor = quantile(
        {lowest.begin() + std::max<ptrdiff_t>(i - reach, 0), lowest.begin() + std::min(i + reach + 1, count)},
        0.5f);
    for (Vec3& joint : clip.frames[i].joints) joint.y -= std::min(floor, lowest[i]);
  }
}

}  // namespace

void ClipRecorder::add(const FrameRecord& frame) {
  if (frame.label.camera_lost || frame.seconds() == last_time_) return;
  const double time = frame.seconds();
  if (last_time_ && time < *last_time_) fail("time runs backwards at frame ", frame.number);
  const std::optional<double> before = std::exchange(last_time_, time);
  if (frame.set.poses.empty()) return;
  if ((poses_ += frame.set.poses.size()) > kMaxClipPoses)
    fail("TRC and BVH take at most ", kMaxClipPoses, " poses from one input");
  if (before) intervals_.push_back(static_cast<float>(time - *before));
  skeleton_ = frame.set.skeleton;
  for (const Pose& pose : frame.set.poses) {
    if (!has_body(pose)) continue;
    people_[pose.id].push_back(
        {frame.number, time,
         frame.centred({.box = pose.box, .keypoints = pose.keypoints, .world = pose.world})});
  }
}

std::vector<int> ClipRecorder::people() const {
  std::vector<int> ids;
  for (const auto& [id, samples] : people_) ids.push_back(id);
  std::ranges::stable_sort(ids, std::greater(), [&](int id) { return people_.at(id).size(); });
  return ids;
}

/// The mean, since Matroska rounds each time to a millisecond.
double ClipRecorder::interval() const {
  if (intervals_.empty()) return kUsualInterval;
  std::vector<float> steady = intervals_;
  std::erase_if(steady, [longest = kPause * quantile(steady, 0.5f)](float each) { return each > longest; });
  return std::accumulate(steady.begin(), steady.end(), 0.0) / static_cast<double>(steady.size());
}

std::vector<Clip::Frame> ClipRecorder::place(const std::vector<Sample>& samples,
                                             std::optional<float> height) const {
  const bool is_3d = skeleton_->is_3d;
  std::vector<float> statures, boxes, pixel_sizes;
  for (const Sample& sample : samples) {
    if (const auto found = stature(sample.pose, *skeleton_)) statures.push_back(*found);
    boxes.push_back(std::max({sample.pose.box.width, sample.pose.box.height, 1.0f}));
    pixel_sizes.push_back(metres_per_pixel(sample.pose));
  }
  // From the unit of `joints_in_space` to metres.
  float scale = 1;
  if (!is_3d) {
    scale = height.value_or(kUsualHeight) / quantile(statures.empty() ? boxes : statures, kUnforeshortened);
  } else if (height && !statures.empty()) {
    scale = *height / quantile(statures, 0.5f);
  }
  const float pixel = is_3d ? quantile(pixel_sizes, 0.5f) : 1;

  const Landmark hips = find_landmark(*skeleton_, "mid_hip").value_or(Landmark());
  const Landmark feet = find_landmark(*skeleton_, "mid_ankle").value_or(hips);
  std::vector<Clip::Frame> frames;
  for (const auto& [number, time, pose] : samples) {
    Clip::Frame& frame = frames.emplace_back(Clip::Frame{joints_in_space(pose)});
    // World coordinates move with the hips, so the picture must say where the body is. Its height is taken at
    // the feet, and its distance is fixed there, so that feet which stand still do not slide.
    const Vec3 shift{hips.in(pose.keypoints).x * pixel - hips.in(frame.joints).x,
                     -feet.in(pose.keypoints).y * std::abs(pixel) - feet.in(frame.joints).y,
                     -feet.in(frame.joints).z};
    for (Vec3& joint : frame.joints) joint = (joint + shift) * scale;
    for (const Keypoint& joint : pose.keypoints) frame.scores.push_back(joint.score);
  }
  return frames;
}

Clip ClipRecorder::clip(int id, std::optional<float> height) const {
  const std::vector<Sample>& samples = people_.at(id);
  const std::vector<Clip::Frame> placed = place(samples, height);
  Clip clip{skeleton_, samples.front().frame, samples.front().time, interval()};
  const double steps = std::round((samples.back().time - clip.start) / clip.interval);
  if (steps >= kMaxClipPoses) fail("person ", id, " spans more than the limit of ", kMaxClipPoses, " frames");

  // A sample this near to a frame's time is that frame.
  const double tolerance = clip.interval / 10;
  size_t next = 0;
  for (int step = 0; step <= steps; ++step) {
    const double time = clip.start + step * clip.interval;
    while (next + 1 < samples.size() && samples[next].time < time - tolerance) ++next;
    if (samples[next].time <= time + tolerance) {
      clip.frames.push_back(placed[next]);
      continue;
    }
    const Sample &before = samples[next - 1], &after = samples[next];
    const double gap = after.time - before.time;
    clip.frames.push_back(between(placed[next - 1], placed[next],
                                  static_cast<float>((time - before.time) / gap),
                                  after.frame == before.frame + 1 && gap <= kPause * clip.interval));
  }
  put_on_floor(clip);
  return clip;
}

}  // namespace sinew
