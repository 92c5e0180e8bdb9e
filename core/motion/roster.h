#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "core/pose/pose.h"

namespace sinew {

/// A frame's place in time.
struct Moment {
  /// It never goes back, whatever the timestamps do.
  Time time{0};
  std::optional<Time> pts;
  /// As `time`, but it stands still while the camera is lost.
  Time watched{0};
};

/// Someone whom the rules follow. Lengths are in heights of the upright picture.
struct Person {
  /// The id of their first track, and that of their newest.
  int id = 0;
  int track = 0;
  /// As last seen.
  Pose pose;
  Moment first_seen;
  Moment last_seen;
  /// Of the middle of their box, for each second.
  Point velocity;
  /// They are in this frame.
  bool is_seen = true;
  /// For how long they have been looked for in vain.
  Time missing{0};
  /// A rule can ask that they be remembered for longer, and be expected at their last place.
  Time remembered_for{0};
  /// This is the last that the rules hear of them.
  bool is_gone = false;

  Point centre() const { return {pose.box.x + pose.box.width / 2, pose.box.y + pose.box.height / 2}; }
  /// The longer side of their box.
  float size() const;
};

/// Turns tracks into people. When the tracker gives someone a new id, they stay the same person here, so no
/// rule sees one leave and another arrive.
class Roster {
 public:
  /// `step` is the time for which the camera has watched since the last call.
  void update(std::vector<Pose> poses, Point picture, Moment now, Time step);
  /// Marks everyone as gone.
  void dismiss();

  std::vector<Person>& people() { return people_; }
  const std::vector<Person>& people() const { return people_; }

 private:
  /// A new track that lies on someone who is still seen, and so may be their double.
  struct Double {
    int track;
    Time since;
  };

  std::vector<Pose> match_by(int Person::*key, std::vector<Pose> poses, Moment now);
  std::vector<Pose> match_by_place(std::vector<Pose> poses, Point picture, Moment now);
  void admit(std::vector<Pose> poses, Moment now);

  std::vector<Person> people_;
  std::vector<Double> doubles_;
};

}  // namespace sinew
