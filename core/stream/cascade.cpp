#include "core/stream/cascade.h"

#include <utility>

#include "core/describe/family.h"

namespace sinew {
namespace {

bool takes_regions(Role role) { return role == Role::TopDown || role == Role::Follower; }

/// Decoders give a photo no frame rate, or one frame a second.
bool is_video(const StreamFormat& format) {
  return format.is_live || (format.frame_duration && *format.frame_duration < std::chrono::seconds(1));
}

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
  has_reported_lone_finder_ = false;
  mode_ = mode;
  config_.avoids_gpu = has_finder_ = false;
  has_reported_limit_ = false;
  finder_.reset_statistics();
  last_.reset_statistics();
  planner_.start(config_);
}

void Cascade::stop() {
  const std::lock_guard submitting(submitting_);
  planner_.stop();
  for (Stage* stage : {&finder_, &last_}) {
    stage->reset();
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
  finder_.wait_until_idle();
  last_.wait_until_idle();
}

std::vector<Cascade::Submission> Cascade::submit(Frame frame) {
  const std::lock_guard submitting(submitting_);
  std::optional<Options> options = begin_frame(frame);
  if (!options) return {};

  if (options->finder.plan) {
    const auto search = finder_.submit(with_input(frame, frame.input.for_finder()), options->finder, last_);
    const Result& found = checked(finder_.wait(*search));
    await_finder(options->last, found);
    const auto request = last_.submit(with_input(frame, frame.input.for_landmarks()), options->last, last_,
                                      found.proposals.get());
    has_taken_frame_ = search->is_inferred() || request->is_inferred();
    return {{this, request}};
  }

  const std::vector<NextCascade> next = followers(options->last);
  // Regions pass between the stages in upright coordinates, so all must agree on what those are.
  for (const NextCascade& each : next) frame.stamp.geometry.mirrored |= each.cascade->is_mirrored();
  const Stage& steering = next.empty() ? last_ : next.front().cascade->last_;
  std::vector<Submission> submissions{{this, last_.submit(frame, options->last, steering)}};
  const Request& own = *submissions.front().request;
  has_taken_frame_ = own.is_inferred();
  for (const auto& [cascade, input] : next)
    submissions.push_back(cascade->follow(with_input(frame, input.value()), last_.wait(own)));
  return submissions;
}

Cascade::Submission Cascade::follow(Frame frame, const Result& found) {
  const std::lock_guard submitting(submitting_);
  frame.boxes.reset();
  std::optional<Options> options = begin_frame(frame);
  if (!options) return {};
  await_finder(options->last, found);
  return {this, last_.submit(frame, options->last, last_, found.proposals.get())};
}

std::optional<Cascade::Options> Cascade::begin_frame(Frame& frame) {
  std::unique_lock lock(mutex_);
  if (!is_started_) return std::nullopt;
  if (mode_ == Mode::Auto) mode_ = frame.format.is_live ? Mode::Live : Mode::EveryFrame;
  const bool is_live = frame.format.is_live = mode_ == Mode::Live;
  frame.stamp.geometry.mirrored |= settings_.needs.mirrored;
  const bool goes_back = newest_frame_ && frame.stamp.time < newest_frame_->time;
  newest_frame_ = frame.stamp;
  config_.stream = frame.format;
  planner_.configure(config_);
  lock.unlock();

  if (frame.is_discontinuous || goes_back) {
    // In every-frame mode the frames before this one are still owed their results.
    if (!is_live) wait_until_idle();
    finder_.reset();
    last_.reset();
  }
  const Plans plans = is_live ? planner_.newest() : planner_.settled();
  lock.lock();
  has_finder_ = plans.finder != nullptr;
  return options_for(plans);
}

Cascade::Options Cascade::options_for(const Plans& plans) const {
  StageOptions last{plans.last, mode_ == Mode::Live, settings_.pace, settings_.needs.trackers};
  for (auto& [number, tracker] : last.trackers)
    tracker.is_video |= config_.stream && is_video(*config_.stream);
  for (auto& [number, tracker] : last.trackers) {
    if (settings_.needs.searches_always) tracker.search_interval = Time::zero();
  }
  Options options{last, last};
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
  if (next.empty() && own.plan->gives_poses && !has_reported_lone_finder_.exchange(true)) {
    observer_.on_warning(Error(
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
  const Options options = options_for(plans);
  lock.unlock();
  checked(finder_.result_at(frame, {}));
  return checked(last_.result_at(frame, options.last));
}

const Result& Cascade::checked(const Result& result) {
  if (result.reached_limit && !has_reported_limit_.exchange(true)) {
    observer_.on_warning(
        Error(concat("there are more people than max-poses, which is ", *result.reached_limit,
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
  finder_.pump();
  last_.pump();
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

}  // namespace sinew
