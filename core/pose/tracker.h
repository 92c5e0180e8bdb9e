#pragma once

#include <optional>
#include <vector>

#include "core/pose/scene.h"
#include "core/pose/track.h"

namespace sinew {

struct TrackerOptions {
  float min_score = 0;
  int max_poses = 1;
  bool smoothing = true;
  /// A score says how well the joints were placed, so a high one is evidence of a person even where the
  /// detector is in doubt. A presence head is as sure of furniture as of anyone.
  bool scores_joints = false;
  /// Each crop is of a box that the application gave, and so of another person.
  bool crops_are_distinct = false;
  /// As in ParserOptions.
  bool is_video = false;
};

/// Gives people ids that last.
class Tracker {
 public:
  explicit Tracker(Anatomy anatomy) : anatomy_(std::move(anatomy)) {}

  /// Call it before the `update` of the result that shows the change. Nobody outlasts a cut.
  void note(const SceneChange& change, Time time);
  /// `search` is what a detector found, if it has looked since the last update.
  void update(std::vector<Candidate> people, Time time, const Search* search, const TrackerOptions& options);
  /// Oldest first.
  const std::vector<Track>& tracks() const { return tracks_; }
  /// Whether the last update had no room for someone.
  bool is_full() const { return is_full_; }
  const Anatomy& anatomy() const { return anatomy_; }
  /// The next result is a first one again. Ids are not used twice.
  void forget();
  int new_id();

 private:
  void start_tracks(std::vector<Candidate>& people, std::vector<int>& track_of, Time time);
  void continue_track(Track& track, Candidate& person, Time time, const TrackerOptions& options);
  bool must_wait(const Track& track, const Candidate& person, Time time) const;
  bool is_faint(const Candidate& person, const TrackerOptions& options) const;
  void admit(const std::vector<Candidate>& people, const std::vector<int>& track_of, Time time,
             const TrackerOptions& options);
  void check_against(const Search& search, const TrackerOptions& options);
  void limit_memories(int most);

  Anatomy anatomy_;
  std::vector<Track> tracks_;
  int last_key_ = 0;
  int last_id_ = 0;
  bool first_result_ = true;
  bool is_full_ = false;
  /// The detector's score that starts or confirms a track.
  float detector_start_score_ = 0;
};

}  // namespace sinew
