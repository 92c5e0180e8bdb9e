#include "engine/tracker.h"

#include <glib.h>

#include <algorithm>

#include "core/base/limits.h"
#include "core/image/host_frame.h"

using namespace sinew;
using namespace sinew::engine;

namespace {

// Any two such times can be subtracted.
constexpr int64_t kMaxTime = INT64_MAX / 2;
constexpr size_t kMaxTiles = 16;

// The C API's joints are the core's, read in place.
static_assert(sizeof(SinewJoint) == sizeof(Keypoint) &&
              offsetof(SinewJoint, score) == offsetof(Keypoint, score));

ParserOptions parser_options(const SinewTrackerOptions& given) {
  const auto rotation = static_cast<uint32_t>(given.rotation);
  if (rotation > SINEW_ROTATE_LEFT) fail("there is no rotation ", rotation);
  if (given.max_people > kMaxPeople)
    fail("max_people is ", given.max_people, ", and the most is ", kMaxPeople);
  if (!(given.min_score >= 0 && given.min_score <= 1))
    fail("min_score is ", given.min_score, ", not from 0 to 1");
  if (given.tiles > kMaxTiles) fail("tiles is ", given.tiles, ", and the most is ", kMaxTiles);
  ParserOptions options{
      .smoothing = !given.no_smoothing, .prediction = !given.no_prediction, .masks = given.masks};
  if (given.min_score > 0) options.min_score = given.min_score;
  if (given.max_age_ms > 0) options.max_age = std::chrono::milliseconds(given.max_age_ms);
  if (given.max_people > 0) options.max_poses = static_cast<int>(given.max_people);
  return options;
}

std::vector<std::string> parts_in(const char* list) {
  std::vector<std::string> names;
  g_auto(GStrv) items = g_strsplit(list ? list : "", ",", -1);
  for (char** item = items; *item; ++item) {
    if (*g_strstrip(*item)) names.emplace_back(*item);
  }
  return names;
}

const SinewJoint* joints_of(const std::vector<Keypoint>& keypoints) {
  return reinterpret_cast<const SinewJoint*>(keypoints.data());
}

Time checked(Time time) {
  if (time.count() < -kMaxTime || time.count() > kMaxTime)
    fail("a time of ", time.count(), " ns is out of range");
  return time;
}

}  // namespace

SinewTracker::SinewTracker(std::shared_ptr<Device> device, const char* model, Size size,
                           const SinewTrackerOptions& options)
    : device_(std::move(device)), options_(options), cascade_(*device_, *this) {
  // The device settles the back end, so none is named here.
  cascade_.configure(
      {.model = {.name = model ? model : "auto", .backend = "", .parts = parts_in(options.parts)},
       .naming = Naming::PoseStages,
       .needs = {{.poses = true, .masks = options.masks}, {{0, parser_options(options)}}, options.mirrored}});
  const bool is_live = !options.every_frame && !options.photos;
  cascade_.start(is_live ? Mode::Live : Mode::EveryFrame);
  format_ = {.picture = geometry_of(size).upright_bounds(), .is_live = is_live};
  const Plans plans = cascade_.settle(format_);
  // The application has asked for something that cannot be, so even a warning is a reason not to open.
  if (const char* problem = next_warning()) fail(problem);

  target_.emplace(device_->backend());
  const auto& [names, bones] = layout_of(plans.last->model.description->skeleton);
  view_ = {.joint_count = names.size(),
           .joint_names = names.data(),
           .bone_count = bones.size(),
           .bones = bones.data()};
}

SinewTracker::Layout::Layout(const Skeleton& skeleton) {
  for (const std::string& name : skeleton.joints) joint_names.push_back(name.c_str());
  for (const Bone& bone : skeleton.bones) bones.push_back({bone.from, bone.to});
}

const SinewTracker::Layout& SinewTracker::layout_of(const std::shared_ptr<const Skeleton>& skeleton) {
  return layouts_.try_emplace(skeleton, *skeleton).first->second;
}

FrameGeometry SinewTracker::geometry_of(Size size) const {
  constexpr std::array kOrientations{Orientation::Identity, Orientation::RotateRight, Orientation::Rotate180,
                                     Orientation::RotateLeft};
  FrameGeometry geometry = FrameGeometry::whole(size);
  geometry.orientation = kOrientations[options_.rotation];
  return geometry;
}

SinewStatus SinewTracker::submit(Size size, Time time, const Reader& read) {
  const Frame frame{
      .stamp = {checked(time), time, geometry_of(size)},
      .format = format_,
      .is_photo = options_.photos,
      .input = {.tiles = options_.tiles > 0 ? static_cast<int>(options_.tiles) : kAutomaticTiles},
      .read = [&](const Conversion& conversion) { return read(target_.value(), conversion); }};
  cascade_.wait(*cascade_.submit(frame).at(0).request);
  return cascade_.has_taken_frame() ? SINEW_OK : SINEW_BUSY;
}

const SinewPeople* SinewTracker::poll(Time time) {
  device_->backend()->pump();
  const Result result = cascade_.people_at(checked(time));
  set_ = result.poses.at(0);
  people_.clear();
  parts_.clear();
  for (const Pose& pose : set_->poses) {
    for (const Part& part : pose.parts) {
      const auto& [names, bones] = layout_of(part.skeleton);
      parts_.push_back({part.name.c_str(), part.score, part.keypoints.size(), joints_of(part.keypoints),
                        names.data(), bones.size(), bones.data()});
    }
  }
  const SinewPart* next_part = parts_.data();
  for (const Pose& pose : set_->poses) {
    people_.push_back({pose.id, pose.score, pose.box.x, pose.box.y, pose.box.width, pose.box.height,
                       joints_of(pose.keypoints), pose.world.empty() ? nullptr : pose.world.front().data(),
                       pose.parts.size(), next_part});
    next_part += pose.parts.size();
  }
  masks_.clear();
  for (const auto& [coverage, map] : set_->masks) {
    masks_.push_back({static_cast<uint32_t>(coverage.shape()[1]),
                      static_cast<uint32_t>(coverage.shape()[0]),
                      coverage.data<uint8_t>(),
                      {map.xx, map.xy, map.x0, map.yx, map.yy, map.y0}});
  }
  std::tie(view_.count, view_.people) = std::pair(people_.size(), people_.data());
  std::tie(view_.mask_count, view_.masks) = std::pair(masks_.size(), masks_.data());
  if (result.inference) {
    view_.results = result.inference->sequence;
    view_.source_time_ns = result.inference->frame.time.count();
  }
  return &view_;
}

const char* SinewTracker::next_warning() {
  const std::lock_guard lock(messages_mutex_);
  if (messages_.empty()) return nullptr;
  last_warning_ = std::move(messages_.front());
  messages_.pop_front();
  return last_warning_.c_str();
}

void SinewTracker::on_error(const std::exception& error) {
  const std::lock_guard lock(messages_mutex_);
  if (std::ranges::count(messages_, error.what()) == 0) messages_.emplace_back(error.what());
}

void SinewTracker::on_warning(const Error& warning) { on_error(warning); }

SinewTracker* sinew_tracker_open(SinewDevice* device, const char* model, uint32_t width, uint32_t height,
                                 const SinewTrackerOptions* options) {
  return guarded([&] {
    return new SinewTracker(required(device, "device")->shared, model, frame_size(width, height),
                            or_defaults(options));
  });
}

void sinew_tracker_free(SinewTracker* tracker) { delete tracker; }

SinewStatus sinew_tracker_submit(SinewTracker* tracker, const SinewPixels* pixels, int64_t time_ns) {
  return guarded([&] {
    const Image image =
        host_frame(static_cast<NamedFormat>(required(pixels, "frame")->format),
                   frame_size(pixels->width, pixels->height),
                   {pixels->bt709 ? ColorMatrix::Bt709 : ColorMatrix::Bt601, pixels->full_range},
                   pixels->planes, pixels->strides);
    const auto read = [&](gpu::TensorTarget& target, const Conversion& conversion) {
      return target.convert(image, conversion);
    };
    return required(tracker, "tracker")->submit(image.size, Time(time_ns), read);
  });
}

const SinewPeople* sinew_tracker_poll(SinewTracker* tracker, int64_t time_ns) {
  return guarded([&] { return required(tracker, "tracker")->poll(Time(time_ns)); });
}

const char* sinew_tracker_next_warning(SinewTracker* tracker) {
  return guarded([&] { return required(tracker, "tracker")->next_warning(); });
}
