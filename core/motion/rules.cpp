#include "core/motion/rules.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/base/file.h"
#include "core/motion/angles.h"
#include "core/motion/rule.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxRulesBytes = 1 << 20;
constexpr Time kUsualStep = 33'333'333ns;
/// Without a limit, timestamps that jumped to and fro would soon run the clock out of range.
constexpr Time kLongestStep = 24h;
/// Whoever is seen after a camera was lost for longer is taken for someone else.
constexpr Time kLongestOutage = 10min;
/// Someone who has been missing for less at the end of a stream is still there. The model has only missed
/// them.
constexpr Time kLongestMiss = 300ms;

std::unique_ptr<Rule> make_rule(const RuleKeys& keys) {
  constexpr std::array kMakers{make_zone_rule, make_line_rule, make_repetition_rule, make_fall_rule};
  if (!keys.has("type")) keys.reject("type", "it is missing. It can be zone, line, repetition or fall");
  return kMakers.at(keys.choice("type", {"zone", "line", "repetition", "fall"}))(keys);
}

void check_size(size_t bytes, const std::string& origin) {
  if (bytes > kMaxRulesBytes)
    fail(ErrorKind::Settings, origin, ": a rules file is over the limit of ", kMaxRulesBytes, " bytes");
}

}  // namespace

Rules::Rules() : groups_(std::make_shared<std::vector<RuleKeys>>()) {}

Rules Rules::load(const std::string& path) {
  std::string text;
  read_file(path, [&](size_t bytes) {
    check_size(bytes, path);
    text.resize(bytes);
    return reinterpret_cast<std::byte*>(text.data());
  });
  return parse(std::move(text), path);
}

Rules Rules::parse(std::string text, const std::string& origin) {
  check_size(text.size(), origin);
  Rules rules;
  rules.groups_ = std::make_shared<std::vector<RuleKeys>>(
      failing_as(ErrorKind::Settings, [&] { return RuleKeys::parse(std::move(text), origin); }));
  if (rules.groups_->empty())
    fail(ErrorKind::Settings, origin, ": there is no rule. Each starts with its name, as in [door]");
  for (const RuleKeys& keys : *rules.groups_) make_rule(keys);
  return rules;
}

void Rules::check(const Skeleton& skeleton) const {
  for (const RuleKeys& keys : *groups_) make_rule(keys)->bind(skeleton);
}

struct Monitor::State {
  std::vector<std::unique_ptr<Rule>> rules;
  Roster roster;
  std::shared_ptr<const Skeleton> skeleton;
  Point picture;
  Moment now;
  bool was_camera_lost = false;

  void apply_rules(std::vector<RuleEvent>& events) {
    for (const auto& rule : rules) rule->update({now, picture, roster.people()}, events);
  }

  /// Gives the time since the last frame.
  Time advance(std::optional<Time> pts) {
    Time step = kUsualStep;
    // As doubles, the timestamps of a damaged file cannot overflow.
    if (pts && now.pts && *pts > *now.pts) {
      const double gap = static_cast<double>(pts->count()) - static_cast<double>(now.pts->count());
      step = gap < static_cast<double>(kLongestStep.count()) ? *pts - *now.pts : kLongestStep;
    }
    now = {now.time + step, pts, now.watched};
    return step;
  }

  /// In heights of the upright picture, so that a change of resolution moves nobody.
  std::vector<Pose> measure(const FrameLabel& frame, const PoseSet& set) {
    std::vector<Pose> poses;
    if (!set.skeleton || set.poses.empty()) return poses;
    const FrameGeometry geometry = geometry_of(frame);
    const Rect bounds = geometry.upright_bounds();
    if (!(bounds.width > 0 && bounds.height > 0)) fail(ErrorKind::Frame, "rules need the picture's size");
    picture = {bounds.width / bounds.height, 1};
    std::set<int> ids;
    for (const Pose& pose : set.poses) {
      if (!ids.insert(pose.id).second) fail(ErrorKind::Frame, "two poses in one frame have the id ", pose.id);
      transform(poses.emplace_back(upright_as_saved(pose, geometry)),
                Affine::scale(1 / bounds.height, 1 / bounds.height));
    }
    return poses;
  }
};

Monitor::Monitor(const Rules& rules) : state_(std::make_unique<State>()) {
  for (const RuleKeys& keys : *rules.groups_) state_->rules.push_back(make_rule(keys));
}

Monitor::~Monitor() = default;
Monitor::Monitor(Monitor&&) noexcept = default;
Monitor& Monitor::operator=(Monitor&&) noexcept = default;

std::vector<RuleEvent> Monitor::update(const FrameLabel& frame, const PoseSet& set) {
  State& state = *state_;
  std::vector<RuleEvent> events;
  if (state.rules.empty()) return events;
  if (frame.camera_lost) {
    state.was_camera_lost = true;
    return events;
  }
  if (set.skeleton && set.skeleton != state.skeleton) {
    for (const auto& rule : state.rules) rule->bind(*set.skeleton);
    state.skeleton = set.skeleton;
  }
  const bool goes_back = frame.pts && state.now.pts && *frame.pts < *state.now.pts;
  const Time step = state.advance(frame.pts);
  const bool was_lost = std::exchange(state.was_camera_lost, false);
  if (goes_back || (was_lost && step > kLongestOutage)) {
    state.roster.dismiss();
    state.apply_rules(events);
  }
  // Nobody goes missing while the camera is away.
  const Time watched = was_lost ? kUsualStep : step;
  state.now.watched += watched;
  std::vector<Pose> poses = state.measure(frame, set);
  state.roster.update(std::move(poses), state.picture, state.now, watched);
  state.apply_rules(events);
  return events;
}

std::vector<RuleEvent> Monitor::finish() {
  std::vector<RuleEvent> events;
  std::vector<Person>& people = state_->roster.people();
  const auto missing = std::stable_partition(
      people.begin(), people.end(), [](const Person& person) { return person.missing < kLongestMiss; });
  for (Person& person : std::span(missing, people.end())) person.is_gone = true;
  for (const auto& rule : state_->rules)
    rule->update({state_->now, state_->picture, {missing, people.end()}}, events);
  return events;
}

std::vector<RuleStatus> Monitor::status() const {
  std::vector<RuleStatus> all;
  for (const auto& rule : state_->rules) all.push_back(rule->status(state_->roster.people()));
  return all;
}

std::map<int, int> Monitor::first_ids() const {
  std::map<int, int> ids;
  for (const Person& person : state_->roster.people()) {
    if (person.is_seen && person.track != person.id) ids[person.track] = person.id;
  }
  return ids;
}

}  // namespace sinew
