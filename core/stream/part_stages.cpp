#include "core/stream/part_stages.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/describe/part_models.h"

namespace sinew {
namespace {

/// In multiply-adds. The palm detector, which refines for a bundle with no re-crop model, has three times
/// this.
constexpr int64_t kCostlyRefiner = 100'000'000;

/// Parts are found for the people of the tracker that steers the crops. Null if there are none yet.
const PoseSet* steering_people(const Result& result) {
  return result.inference && !result.poses.empty() ? result.poses.begin()->second.get() : nullptr;
}

}  // namespace

bool PartStages::submit(const Frame& frame, const StageOptions& options, std::span<const PartPlan> plans,
                        Result& result) {
  const PoseSet* people = steering_people(result);
  if (!people) return false;
  const ParserOptions& parser = options.trackers.begin()->second;
  std::vector<PartKind> kinds;
  for (const PartPlan& plan : plans) kinds.push_back(plan.role.kind);
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(epoch_, result.epoch) != result.epoch) tracker_.forget();
    tracker_.see(*people, frame.stamp, kinds);
  }
  take_newest(frame.stamp, parser, result);

  // The user's settings for the body's input say nothing about these models'.
  Frame plain = frame;
  plain.input = {};
  bool has_taken_frame = false;
  // First the models that make crops run side by side, and then those that find the landmarks in them.
  for (const bool finds_landmarks : {false, true}) {
    std::vector<std::pair<Step*, std::shared_ptr<Request>>> requests;
    for (const PartPlan& plan : plans) {
      if ((plan.role.step == PartStep::Landmarks) != finds_landmarks) continue;
      const std::vector<Region> crops = crops_for(plan, frame.stamp, parser);
      if (crops.empty()) continue;
      Step& step = step_for(plan.role);
      // In every-frame mode the body's stage has set the pace already.
      const StageOptions own{plan.plan, options.is_live, options.is_live ? options.pace : Pace()};
      requests.emplace_back(&step, step.stage.submit_crops(plain, own, crops));
    }
    for (const auto& [step, request] : requests) {
      take(*step, step->stage.wait(*request), parser, result);
      has_taken_frame |= request->is_inferred();
    }
  }
  show(frame.stamp, options, result);
  return has_taken_frame;
}

void PartStages::add_parts(const FrameStamp& frame, const StageOptions& options, Result& result) {
  if (!steering_people(result)) return;
  take_newest(frame, options.trackers.begin()->second, result);
  show(frame, options, result);
}

std::vector<Region> PartStages::crops_for(const PartPlan& plan, const FrameStamp& frame,
                                          const ParserOptions& options) {
  const auto [kind, step] = plan.role;
  const std::lock_guard lock(mutex_);
  if (step == PartStep::Landmarks) return tracker_.crops_to_measure(kind);
  if (step == PartStep::Refiner)
    return tracker_.crops_to_refine(kind, plan.plan->program->plan().multiply_adds > kCostlyRefiner);
  if (!tracker_.wants_search(kind, options.search_interval)) return {};
  const Rect picture = frame.geometry.upright_bounds();
  return {{centre(picture), picture.width, picture.height}};
}

void PartStages::take_newest(const FrameStamp& frame, const ParserOptions& options, Result& result) {
  for (Step& step : steps_) take(step, step.stage.result_at(frame, {}), options, result);
}

void PartStages::take(Step& step, const Result& found, const ParserOptions& options, Result& result) {
  if (found.error && !result.error)
    std::tie(result.error, result.may_leave_gpu) = std::tie(found.error, found.may_leave_gpu);
  const std::lock_guard lock(mutex_);
  if (!found.inference || found.inference->sequence <= step.taken) return;
  const Inference& inference = *found.inference;
  step.taken = inference.sequence;
  try {
    failing_as(ErrorKind::Model, [&] {
      if (step.role.step == PartStep::Finder) return tracker_.add_search(inference);
      if (step.role.step == PartStep::Refiner) return tracker_.add_refinements(inference);
      tracker_.add_landmarks(inference, options, [&] { return bodies_.new_id(); });
    });
  } catch (const Error&) {
    result.error = std::current_exception();
    result.may_leave_gpu = false;
  }
}

void PartStages::show(const FrameStamp& frame, const StageOptions& options, Result& result) {
  std::shared_ptr<const PoseSet>& shown = result.poses.begin()->second;
  PoseSet people = *shown;
  const std::lock_guard lock(mutex_);
  if (result.epoch != epoch_) return;
  tracker_.add_parts(people, frame, options.trackers.begin()->second);
  shown = std::make_shared<const PoseSet>(std::move(people));
}

PartStages::Step& PartStages::step_for(PartRole role) {
  return *std::ranges::find(steps_, role, &Step::role);
}

std::map<std::string, Statistics> PartStages::statistics() const {
  constexpr std::array kSuffixes{"-finder", "-refiner", ""};
  std::map<std::string, Statistics> all;
  for (const Step& step : steps_) {
    Statistics figures = step.stage.statistics();
    if (figures.frames_seen == 0) continue;
    all[concat(name_of(step.role.kind), kSuffixes[static_cast<size_t>(step.role.step)])] = std::move(figures);
  }
  return all;
}

void PartStages::forget() {
  const std::lock_guard lock(mutex_);
  tracker_.forget();
  for (Step& step : steps_) step.taken = 0;
}

std::vector<Stage*> PartStages::stages() {
  std::vector<Stage*> all;
  for (Step& step : steps_) all.push_back(&step.stage);
  return all;
}

}  // namespace sinew
