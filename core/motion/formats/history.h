#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/motion/angles.h"
#include "core/motion/event.h"
#include "core/motion/formats/chart.h"
#include "core/motion/formats/frame_record.h"

namespace sinew {

/// What a report keeps of one input. Its memory is bounded, so a camera may run for weeks.
struct History {
  static constexpr size_t kMostPeople = 50;
  static constexpr size_t kMostEvents = 10'000;

  struct Person {
    int id = 0;
    uint64_t frames = 0;
    /// In seconds.
    double first_seen = 0;
    double last_seen = 0;
    /// One for each of `angles`: first in the picture, then in 3D.
    std::vector<Series> series;
    /// For each series, the count of the input's frames when it last had a value.
    std::vector<uint64_t> last_frames;
  };

  struct Event : RuleEvent {
    /// When it happened, in seconds.
    double time = 0;
  };

  void add(const FrameRecord& frame);
  /// `frame` is the one at which the events were found.
  void add(const FrameRecord& frame, std::span<const RuleEvent> found, std::span<const RuleStatus> status);
  /// Those who were seen longest, in the order of their ids.
  std::vector<const Person*> main_people() const;

  std::string input;
  bool is_photo = false;
  uint64_t frames = 0;
  double start = 0;
  double end = 0;
  /// Of the first frame.
  FrameLabel label;
  std::vector<AngleDefinition> angles;
  std::map<int, Person> people;
  size_t people_left_out = 0;
  /// The newest of them.
  std::deque<Event> events;
  size_t events_left_out = 0;
  /// How often each rule has given each event.
  std::map<std::string, std::map<std::string, int>> totals;
  std::vector<RuleStatus> rules;
};

}  // namespace sinew
