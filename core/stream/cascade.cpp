#include "core/stream/cascade.h"

#include <utility>

#include "core/describe/family.h"
#include "core/stream/part_stages.h"

namespace sinew {
namespace {

constexpr std::string_view kTooMany = "there are more people than max-poses";

bool takes_regions(Role role) { return role == Role::TopDown || role == Role::Follower; }

Frame with_input(Frame frame, InputSettings input) {
  frame.input = std::move(input);
  return frame;
}

/// A landmark model rests until its finder has a result. One that can tell whether it sees anybody looks at
/// the whole picture meanwhile, which finds a lone person sooner.
void await_finder(StageOptions& landmarks, const Result& found) {
  if (found.proposals || !landmarks.plan) return;
  const Family* family = landmarks.plan->model.description->recipe;
  if (!landmarks.is_live || !family || !family->scores_presence) landmarks.plan.reset();
}

}  // namespace

Cascade::Cascade(SessionPool& sessions, Observer& observer)
    : observer_(observer),
      planner_(sessions, observer),
      parts_(std::make_unique<PartStages>(last_)),
      stages_(parts_->stages()) {
  stages_.insert(stages_.begin(), {&finder_, &last_});
}

Cascade::~Cascade() = default;

template <typename Change>
void Cascade::change_config(Change change) {
  const std::lock_guard lock(mutex_);
  change(config_);
  planner_.configure(config_);
}

void Cascade::configure(const Settings& settings) {
  change_config([&](PlanConfig& config) {
    settings_ = settings;
    config.model = settings.model;
    config.naming = settings.naming;
    config.generation = settings.generation;
    config.slice_budget = settings.slice_budget;
    config.outputs = settings.needs.outputs;
  });
}

void Cascade::supply(const std::string& input, std::span<const std::byte> bytes) {
  const auto copy = std::make_shared<const std::vector<std::byte>>(bytes.begin(), bytes.end());
  change_config([&](PlanConfig& config) { config.supplied[input] = copy; });
}

Plans Cascade::settle(const std::optional<StreamFormat>& format) {
  if (format) change_config([&](PlanConfig& config) { config.stream = format; });
  return planner_.settled();
}

void Cascade::check(const InputSettings& input) const {
  const Plans plans = planner_.newest();
  std::unique_lock lock(mutex_);
  const std::optional<FrameStamp> frame = newest_frame_;
  lock.unlock();
  if (!plans.last || !frame) return;
  if (!input.input.empty()) plans.last->input_named(input.input);
  const StagePlan& first = plans.finder ? *plans.finder : *plans.last;
  const auto& [image, size] = first.inputs.front();
  CropSelector(first.model.description).select(*frame, size, {}, input.selection_for(*image));
}

void Cascade::start(Mode mode) {
  const std::scoped_lock lock(submitting_, mutex_);
  is_started_ = true;
  mode_ = mode;
  config_.avoids_gpu = has_finder_ = false;
  warned_.clear();
  for (Stage* stage : stages_) stage->reset_statistics();
  planner_.start(config_);
}

void Cascade::stop() {
  const std::lock_guard submitting(submitting_);
  planner_.stop();
  forget_everyone();
  for (Stage* stage : stages_) {
    // Finishing an inference may mean submitting to a queue that the stream's thread is still using.
    if (!stage->needs_pumping()) stage->wait_until_idle();
  }
  const std::lock_guard lock(mutex_);
  is_started_ = false;
  config_.stream.reset();
  newest_frame_.reset();
  settings_.needs = {};
}

void Cascade::wait_until_idle() {
  for (Stage* stage : stages_) stage->wait_until_idle();
}

void Cascade::forget_everyone() {
  for (Stage* stage : stages_) stage->reset();
  parts_->forget();
}

std::vector<Cascade::Submission> Cascade::submit(Frame frame) {
  const std::lock_guard submitting(submitting_);
  std::optional<Options> options = begin_frame(frame);
  if (!options) return {};

  if (options->finder.plan) {
    const auto search = finder_.submit(with_input(frame, frame.input.for_finder()), options->finder, last_);
    const auto request = submit_after(
        *search, [&]() -> const Result& { return checked(finder_.wait(*search)); },
        with_input(frame, frame.input.for_landmarks()), options->last);
    has_taken_frame_ = search->is_inferred() || request->is_inferred();
    submit_parts(frame, *options, *request);
    return {{this, request}};
  }

  const std::vector<NextCascade> next = followers(options->last);
  // Regions pass between the stages in upright coordinates, so all must agree on what those are.
  for (const NextCascade& each : next) frame.stamp.geometry.mirrored |= each.cascade->is_mirrored();
  const Stage& steering = next.empty() ? last_ : next.front().cascade->last_;
  std::vector<Submission> submissions{{this, last_.submit(frame, options->last, steering)}};
  Request& own = *submissions.front().request;
  has_taken_frame_ = own.is_inferred();
  for (const auto& [cascade, input] : next)
    submissions.push_back(cascade->follow(with_input(frame, input.value()), last_, own));
  submit_parts(frame, *options, own);
  return submissions;
}

Cascade::Submission Cascade::follow(Frame frame, const Stage& finder, const Request& search) {
  const std::lock_guard submitting(submitting_);
  frame.boxes.reset();
  std::optional<Options> options = begin_frame(frame);
  if (!options) return {};
  return {this, submit_after(
                    search, [&]() -> const Result& { return finder.wait(search); }, frame, options->last)};
}

std::shared_ptr<Request> Cascade::submit_after(const Request& search,
                                               const std::function<const Result&()>& await_search,
                                               const Frame& frame, StageOptions options) {
  // In live mode nothing waits, so the two models run side by side in any case.
  if (!options.is_live && search.is_inferred() && last_.follows_anyone())
    return last_.submit_beside(frame, std::move(options), [&] { return await_search().proposals.get(); });
  const Result& found = await_search();
  await_finder(options, found);
  return last_.submit(frame, std::move(options), last_, found.proposals.get());
}

void Cascade::submit_parts(const Frame& frame, const Options& options, Request& request) {
  if (options.parts.empty()) return;
  Result result = last_.wait(request);
  if (options.last.is_live || request.is_inferred()) {
    if (parts_->submit(frame, options.last, options.parts, result)) has_taken_frame_ = true;
  } else {
    parts_->add_parts(frame.stamp, options.last, result);
  }
  last_.replace_result(request, std::move(result));
}

std::optional<Cascade::Options> Cascade::begin_frame(Frame& frame) {
  std::unique_lock lock(mutex_);
  if (!is_started_) return std::nullopt;
  if (mode_ == Mode::Auto) mode_ = frame.format.is_live && !frame.is_photo ? Mode::Live : Mode::EveryFrame;
  const bool is_live = frame.format.is_live = mode_ == Mode::Live;
  frame.is_photo &= !is_live;
  frame.stamp.geometry.mirrored |= settings_.needs.mirrored;
  const bool goes_back = newest_frame_ && frame.stamp.time < newest_frame_->time;
  newest_frame_ = frame.stamp;
  // Each photo is a result of its own, so a warning about an earlier one does not speak for it.
  if (frame.is_photo)
    std::erase_if(warned_, [](const std::string& text) { return text.starts_with(kTooMany); });
  config_.stream = frame.format;
  planner_.configure(config_);
  lock.unlock();

  if (frame.is_discontinuous || frame.is_photo || goes_back) {
    // In every-frame mode the frames before this one are still owed their results.
    if (!is_live) wait_until_idle();
    forget_everyone();
  }
  const Plans plans = is_live ? planner_.newest() : planner_.settled();
  lock.lock();
  has_finder_ = plans.finder != nullptr;
  return options_for(plans, frame.is_photo);
}

Cascade::Options Cascade::options_for(const Plans& plans, bool is_photo) const {
  StageOptions last{plans.last, mode_ == Mode::Live, settings_.pace, settings_.needs.trackers};
  for (auto& [number, tracker] : last.trackers) {
    tracker.is_video = !is_photo;
    if (settings_.needs.searches_always) tracker.search_interval = Time::zero();
  }
  Options options{last, last, plans.parts};
  options.finder.plan = plans.finder;
  for (auto& [number, tracker] : options.finder.trackers) tracker.masks = false;
  return options;
}

std::vector<NextCascade> Cascade::followers(const StageOptions& own) {
  if (!own.plan || own.plan->model.description->role != Role::Detector) return {};
  std::unique_lock lock(mutex_);
  std::vector<NextCascade> next = settings_.needs.cascades;
  lock.unlock();
  std::erase_if(next, [](const NextCascade& each) { return !each.input; });
  if (next.empty() && own.plan->gives_poses) {
    warn_once(Error(
        concat(own.plan->model.path, " only finds people, so there will be no poses. Put a second chain ",
               "with a landmark model after it, or use posedetect model=FINDER,LANDMARKS"),
        ErrorKind::Pipeline));
  }
  std::erase_if(next, [&](const NextCascade& each) {
    const Planner& planner = each.cascade->planner_;
    return !takes_regions((own.is_live ? planner.newest() : planner.settled()).role);
  });
  return next;
}

void Cascade::feed(const std::shared_ptr<Request>& request, const Frame& frame) {
  const std::lock_guard submitting(submitting_);
  last_.feed(request, frame);
}

const Result& Cascade::wait(const Request& request) { return checked(last_.wait(request)); }

Result Cascade::people_at(Time time) {
  const Plans plans = planner_.newest();
  std::unique_lock lock(mutex_);
  const FrameStamp frame{time, time, newest_frame_.value_or(FrameStamp()).geometry};
  const Options options = options_for(plans, false);
  lock.unlock();
  checked(finder_.result_at(frame, {}));
  Result result = last_.result_at(frame, options.last);
  if (!options.parts.empty()) parts_->add_parts(frame, options.last, result);
  return checked(result);
}

void Cascade::warn_once(const Error& warning) {
  std::unique_lock lock(mutex_);
  const bool is_new = warned_.insert(warning.what()).second;
  lock.unlock();
  if (is_new) observer_.on_warning(warning);
}

const Result& Cascade::checked(const Result& result) {
  if (result.reached_limit) {
    warn_once(Error(concat(kTooMany, ", which is ", *result.reached_limit,
                           ", so some are left out; raise it to get them all"),
                    ErrorKind::Settings));
  }
  if (!result.error) return result;
  try {
    failing_as(ErrorKind::Device, [&] { std::rethrow_exception(result.error); });
  } catch (const Error& error) {
    if (!result.may_leave_gpu) throw;
    bool is_first = false;
    change_config([&](PlanConfig& config) { is_first = !std::exchange(config.avoids_gpu, true); });
    if (is_first) observer_.on_warning(Error(concat(error.what(), kOnWithTheCpu), ErrorKind::Device));
  }
  return result;
}

void Cascade::pump() const {
  for (const Stage* stage : stages_) stage->pump();
}

bool Cascade::is_live() const {
  const std::lock_guard lock(mutex_);
  return mode_ == Mode::Live;
}

bool Cascade::needs_one_thread() const {
  const std::lock_guard lock(mutex_);
  return config_.stream && config_.stream->needs_one_thread;
}

bool Cascade::is_mirrored() const {
  const std::lock_guard lock(mutex_);
  return settings_.needs.mirrored;
}

std::vector<Statistics> Cascade::statistics() const {
  const std::lock_guard lock(mutex_);
  if (has_finder_) return {finder_.statistics(), last_.statistics()};
  return {last_.statistics()};
}

std::map<std::string, Statistics> Cascade::part_statistics() const { return parts_->statistics(); }

}  // namespace sinew
