#include "core/motion/roster.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "core/pose/measure.h"

namespace sinew {
namespace {

using namespace std::chrono_literals;

/// Longer than the tracker keeps an id for someone who is out of sight.
constexpr Time kMemory = 10s;
/// Someone who has been missing for less may come back under a new id.
constexpr Time kLongestHandover = 2s;
/// How far from where they were expected that may be, in their own sizes, and how much their size may differ.
constexpr float kReach = 0.5f;
constexpr float kSizeRatio = 1.8f;
/// The overlap of boxes that marks a double, and one that is still a double or has stayed where they were
/// lost.
constexpr float kDoubleOverlap = 0.6f;
constexpr float kStayOverlap = 0.3f;
constexpr Time kLongestDouble = 1s;
constexpr Time kVelocitySpan = 400ms;

void see(Person& person, Pose pose, Moment now) {
  const Point before = person.centre();
  person.track = pose.id;
  person.pose = std::move(pose);
  if (const float step = seconds(now.time - person.last_seen.time); step > 0) {
    // A running mean over the last kVelocitySpan, or over all that is known of a newcomer.
    const float span = std::max(step, seconds(std::min(now.time - person.first_seen.time, kVelocitySpan)));
    person.velocity.x += (person.centre().x - before.x - person.velocity.x * step) / span;
    person.velocity.y += (person.centre().y - before.y - person.velocity.y * step) / span;
  }
  person.last_seen = now;
  person.is_seen = true;
  person.missing = 0s;
}

/// How unlike a missing person a new track is, from 0 to 1. Empty if it cannot be theirs.
std::optional<float> handover_cost(const Person& person, const Pose& pose, Point picture) {
  const float shared = overlap(person.pose.box, pose.box);
  if (person.missing > kLongestHandover) {
    const bool has_stayed = person.remembered_for > kMemory && shared > kStayOverlap;
    return has_stayed ? std::optional(1 - shared) : std::nullopt;
  }
  const Person newcomer{.pose = {.box = pose.box}};
  if (std::max(newcomer.size(), person.size()) > kSizeRatio * std::min(newcomer.size(), person.size()))
    return {};
  const Point last = person.centre();
  const Point ahead{last.x + person.velocity.x * seconds(person.missing),
                    last.y + person.velocity.y * seconds(person.missing)};
  // Whoever comes in where someone has just walked out is the next in the queue.
  if (ahead.x < 0 || ahead.y < 0 || ahead.x > picture.x || ahead.y > picture.y) return {};
  const Point found = newcomer.centre();
  const float distance = std::min(std::hypot(found.x - last.x, found.y - last.y),
                                  std::hypot(found.x - ahead.x, found.y - ahead.y));
  const float cost = distance / (kReach * person.size());
  return cost <= 1 ? std::optional(cost) : std::nullopt;
}

}  // namespace

float Person::size() const { return std::max({pose.box.width, pose.box.height, 1e-3f}); }

void Roster::update(std::vector<Pose> poses, Point picture, Moment now, Time step) {
  std::erase_if(people_, [](const Person& person) { return person.is_gone; });
  for (Person& person : people_) {
    person.is_seen = false;
    person.missing += step;
  }
  // Someone's first id goes before a handover, which the return of that id has shown to be wrong.
  poses = match_by(&Person::id, std::move(poses), now);
  poses = match_by(&Person::track, std::move(poses), now);
  admit(match_by_place(std::move(poses), picture, now), now);
  for (Person& person : people_) person.is_gone = person.missing > std::max(kMemory, person.remembered_for);
}

void Roster::dismiss() {
  for (Person& person : people_) {
    person.is_seen = false;
    person.is_gone = true;
  }
  doubles_.clear();
}

std::vector<Pose> Roster::match_by(int Person::*key, std::vector<Pose> poses, Moment now) {
  std::unordered_map<int, Person*> unseen;
  for (Person& person : people_) {
    if (!person.is_seen) unseen[person.*key] = &person;
  }
  std::vector<Pose> rest;
  for (Pose& pose : poses) {
    if (const auto found = unseen.find(pose.id); found != unseen.end()) {
      see(*found->second, std::move(pose), now);
    } else {
      rest.push_back(std::move(pose));
    }
  }
  return rest;
}

std::vector<Pose> Roster::match_by_place(std::vector<Pose> poses, Point picture, Moment now) {
  std::vector<std::tuple<float, size_t, size_t>> pairs;
  for (size_t who = 0; who < people_.size(); ++who) {
    for (size_t track = 0; track < poses.size() && !people_[who].is_seen; ++track) {
      if (const auto cost = handover_cost(people_[who], poses[track], picture))
        pairs.emplace_back(*cost, who, track);
    }
  }
  std::ranges::sort(pairs);
  std::vector<bool> is_taken(poses.size());
  for (const auto& [cost, who, track] : pairs) {
    if (people_[who].is_seen || is_taken[track]) continue;
    is_taken[track] = true;
    see(people_[who], std::move(poses[track]), now);
  }
  std::vector<Pose> rest;
  for (size_t track = 0; track < poses.size(); ++track) {
    if (!is_taken[track]) rest.push_back(std::move(poses[track]));
  }
  return rest;
}

void Roster::admit(std::vector<Pose> poses, Moment now) {
  std::vector<Double> doubles;
  for (Pose& pose : poses) {
    const auto known = std::ranges::find(doubles_, pose.id, &Double::track);
    const Time since = known == doubles_.end() ? now.time : known->since;
    const float needed = known == doubles_.end() ? kDoubleOverlap : kStayOverlap;
    const bool may_be_double = std::ranges::any_of(people_, [&](const Person& person) {
      return person.is_seen && person.first_seen.time < since && overlap(person.pose.box, pose.box) > needed;
    });
    if (may_be_double && now.time - since < kLongestDouble) {
      doubles.push_back({pose.id, since});
    } else {
      const int id = pose.id;
      people_.push_back(
          {.id = id, .track = id, .pose = std::move(pose), .first_seen = now, .last_seen = now});
    }
  }
  doubles_ = std::move(doubles);
}

}  // namespace sinew
