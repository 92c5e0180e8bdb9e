#pragma once

#include <deque>
#include <map>

#include "core/pose/measurements.h"

namespace sinew {

/// Gives a newcomer the id of someone who was lost, where hindsight shows them to be one person: the tracker
/// must decide at first sight, before it knows where the newcomer is heading. A wrong join is worse than
/// none, so any doubt leaves them apart.
class TrackJoiner {
 public:
  /// Call it for each frame in order. Nobody is joined to someone of another `shot`.
  void see(const Measurements& measured, Time time, uint64_t shot);
  /// Decides on those who appeared by this time, from all that has been seen of them since.
  void decide(Time time, uint64_t shot);
  /// The id to report for the tracker's.
  int id_of(int tracked) const;

 private:
  struct Place {
    Time time;
    Rect box;
    bool is_at_edge;
  };
  /// What the tracker has seen under one id.
  struct Tracklet {
    int reported_id;
    uint64_t shot;
    /// Its first and its latest half second.
    std::deque<Place> start;
    std::deque<Place> end;
    bool is_decided = false;
  };

  void part_twins(const Measurements& measured);
  void forget_before(Time time);
  bool is_free(const Tracklet& lost, Time since) const;
  static Point velocity_of(const std::deque<Place>& places);
  static float mismatch(const Tracklet& lost, const Tracklet& found);

  std::map<int, Tracklet> tracklets_;
};

}  // namespace sinew
