#include "core/motion/formats/history.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>
#include <utility>

namespace sinew {
namespace {

/// Makes room by forgetting those who are out of sight and would not be shown.
void forget_passers_by(History& history) {
  std::set<int> shown;
  for (const History::Person* person : history.main_people()) shown.insert(person->id);
  history.people_left_out += std::erase_if(history.people, [&](const auto& entry) {
    return !shown.contains(entry.first) && entry.second.last_seen < history.end;
  });
}

}  // namespace

void History::add(const FrameRecord& frame) {
  if (frames++ == 0) {
    input = frame.input;
    is_photo = frame.is_photo;
    label = frame.label;
    start = end = frame.seconds();
  }
  end = std::max(end, frame.seconds());
  if (angles.empty() && frame.set.skeleton) angles = angles_of(*frame.set.skeleton);

  for (const Pose& pose : frame.set.poses) {
    const int id = frame.first_ids.contains(pose.id) ? frame.first_ids.at(pose.id) : pose.id;
    Person& person = people.try_emplace(id, Person{.id = id, .first_seen = end}).first->second;
    ++person.frames;
    person.last_seen = end;
    person.series.resize(2 * angles.size());
    person.last_frames.resize(person.series.size());
    const Pose saved = upright_as_saved(pose, geometry_of(frame.label));
    for (size_t i = 0; i < person.series.size(); ++i) {
      const AngleDefinition& angle = angles[i % angles.size()];
      if (const auto degrees = i < angles.size() ? angle.in_picture(saved) : angle.in_world(saved))
        person.series[i].add(end, *degrees, std::exchange(person.last_frames[i], frames) + 1 != frames);
    }
  }
  if (people.size() > 2 * kMostPeople + frame.set.poses.size()) forget_passers_by(*this);
}

void History::add(const FrameRecord& frame, std::span<const RuleEvent> found,
                  std::span<const RuleStatus> status) {
  for (const RuleEvent& event : found) {
    double time = frame.seconds();
    if (event.onset_pts && frame.label.pts) {
      using Seconds = std::chrono::duration<double>;
      time -= (Seconds(*frame.label.pts) - Seconds(*event.onset_pts)).count();
    }
    events.push_back({event, time});
    ++totals[event.rule][event.event];
  }
  for (; events.size() > kMostEvents; ++events_left_out) events.pop_front();
  rules.assign(status.begin(), status.end());
}

std::vector<const History::Person*> History::main_people() const {
  std::vector<const Person*> main;
  for (const auto& [id, person] : people) main.push_back(&person);
  std::ranges::stable_sort(main, std::greater(), &Person::frames);
  main.resize(std::min(main.size(), kMostPeople));
  std::ranges::sort(main, {}, &Person::id);
  return main;
}

}  // namespace sinew
