#include "engine/tracker.h"

#include "core/base/limits.h"
#include "core/describe/model_stages.h"
#include "engine/pixels.h"

using namespace sinew;
using namespace sinew::engine;

namespace {

// Any two such times can be subtracted.
constexpr int64_t kMaxTime = INT64_MAX / 2;

ParserOptions parser_options(const SinewTrackerOptions& given) {
  const auto rotation = static_cast<uint32_t>(given.rotation);
  if (rotation > SINEW_ROTATE_LEFT) fail("there is no rotation ", rotation);
  if (given.max_people > kMaxPeople)
    fail("max_people is ", given.max_people, ", and the most is ", kMaxPeople);
  if (!(given.min_score >= 0 && given.min_score <= 1))
    fail("min_score is ", given.min_score, ", not from 0 to 1");
  ParserOptions options{.smoothing = !given.no_smoothing, .prediction = !given.no_prediction};
  if (given.min_score > 0) options.min_score = given.min_score;
  if (given.max_age_ms > 0) options.max_age = std::chrono::milliseconds(given.max_age_ms);
  if (given.max_people > 0) options.max_poses = static_cast<int>(given.max_people);
  return options;
}

Time checked(Time time) {
  if (time.count() < -kMaxTime || time.count() > kMaxTime)
    fail("a time of ", time.count(), " ns is out of range");
  return time;
}

}  // namespace

SinewTracker::SinewTracker(std::shared_ptr<Device> device, const std::string& model, Size size,
                           const SinewTrackerOptions& options)
    : device_(std::move(device)),
      options_(options),
      parser_options_(parser_options(options)),
      frame_{.time = Time::min(), .geometry = geometry_of(size)},
      device_tensors_([this](size_t bytes) { return device_->backend()->allocate(bytes); }) {
  const ModelStages stages = find_stages(model);
  const Rect picture = frame_.geometry.upright_bounds();
  if (stages.paths.size() > 1) detector_.emplace(*device_, stages.paths[0], picture, parser_options_);
  poses_.emplace(*device_, stages.paths.back(), picture, parser_options_);
  if (poses_->model().role == Role::Detector)
    fail(stages.paths.back(), " finds only where people are; give both stages, as DETECTOR,LANDMARKS");

  // Only the application's own Vulkan queue is pumped, and only there do frames arrive on the device.
  if (device_->backend()->needs_pumping()) {
    kernels_.emplace(gpu::as_gpu(device_->backend()));
    kernels_->backend()->program(gpu::convert_kernel(true));
  }
  const Skeleton& skeleton = *poses_->model().skeleton;
  for (const std::string& name : skeleton.joints) joint_names_.push_back(name.c_str());
  for (const Bone& bone : skeleton.bones) bones_.push_back({bone.from, bone.to});
}

FrameGeometry SinewTracker::geometry_of(Size size) const {
  constexpr std::array kOrientations{Orientation::Identity, Orientation::RotateRight, Orientation::Rotate180,
                                     Orientation::RotateLeft};
  FrameGeometry geometry = FrameGeometry::whole(size);
  geometry.orientation = kOrientations[options_.rotation];
  geometry.mirrored = options_.mirrored;
  return geometry;
}

SinewStatus SinewTracker::submit(const Image& image, Time time) {
  const FrameStamp frame{checked(time), time, geometry_of(image.size)};
  return offer(frame, [&](const TensorType& type, std::span<const Affine> maps, const Sampling& sampling) {
    Tensor tensor = host_tensors_.take(type);
    converter_.convert(image, frame.geometry.visible, maps, sampling, tensor);
    return tensor;
  });
}

SinewStatus SinewTracker::submit(Size size, const Lender& lend, Time time) {
  const FrameStamp frame{checked(time), time, geometry_of(size)};
  return offer(frame, [&](const TensorType& type, std::span<const Affine> maps, const Sampling& sampling) {
    Tensor tensor = device_tensors_.take(type);
    auto [image, handover] = lend();
    kernels_.value().convert(image, frame.geometry.visible, maps, sampling, tensor, std::move(handover));
    return tensor;
  });
}

SinewStatus SinewTracker::offer(const FrameStamp& frame, const FrameReader& read) {
  if (frame.time < frame_.time) {
    if (detector_) detector_->reset();
    poses_->reset();
  }
  frame_ = frame;
  collect();

  const std::shared_ptr<const Guidance> guidance = poses_->parser().guidance();
  const std::shared_ptr<const Proposals> proposals = detector_ ? detector_->parser().proposals() : nullptr;
  bool is_taken = (!detector_ || proposals) && poses_->offer(frame, {guidance.get(), proposals.get()}, read);
  if (detector_) is_taken |= detector_->offer(frame, {guidance.get()}, read);
  return is_taken ? SINEW_OK : SINEW_BUSY;
}

void SinewTracker::collect() {
  if (detector_) detector_->collect();
  poses_->collect();
}

const SinewPeople* SinewTracker::poll(Time time) {
  const FrameStamp frame{checked(time), time, frame_.geometry};
  device_->backend()->pump();
  collect();
  publish(poses_->parser().poses_at(frame, parser_options_));
  return &view_;
}

void SinewTracker::publish(const PoseSet& set) {
  const size_t joints = joint_names_.size();
  people_.clear();
  joints_.resize(set.poses.size() * joints);
  world_.resize(3 * joints_.size());
  for (const Pose& pose : set.poses) {
    const size_t first = people_.size() * joints;
    for (size_t joint = 0; joint < joints; ++joint) {
      const auto [x, y, z, score] = pose.keypoints.at(joint);
      joints_[first + joint] = {x, y, z, score};
      if (!pose.world.empty()) std::ranges::copy(pose.world.at(joint), &world_[3 * (first + joint)]);
    }
    people_.push_back({pose.id, pose.score, pose.box.x, pose.box.y, pose.box.width, pose.box.height,
                       &joints_[first], pose.world.empty() ? nullptr : &world_[3 * first]});
  }
  view_ = {people_.size(),
           people_.data(),
           joints,
           joint_names_.data(),
           bones_.size(),
           bones_.data(),
           poses_->results(),
           poses_->newest_frame().count()};
}

SinewTracker* sinew_tracker_open(SinewDevice* device, const char* model, uint32_t width, uint32_t height,
                                 const SinewTrackerOptions* options) {
  return guarded([&] {
    return new SinewTracker(required(device, "device")->shared, required(model, "model"),
                            checked_size(width, height), or_defaults(options));
  });
}

void sinew_tracker_free(SinewTracker* tracker) { delete tracker; }

SinewStatus sinew_tracker_submit(SinewTracker* tracker, const SinewPixels* pixels, int64_t time_ns) {
  return guarded([&] {
    return required(tracker, "tracker")->submit(image_of(*required(pixels, "frame")), Time(time_ns));
  });
}

const SinewPeople* sinew_tracker_poll(SinewTracker* tracker, int64_t time_ns) {
  return guarded([&] { return required(tracker, "tracker")->poll(Time(time_ns)); });
}
