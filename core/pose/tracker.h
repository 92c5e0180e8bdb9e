#pragma once

#include <optional>
#include <vector>

#include "core/pose/candidates.h"
#include "core/pose/motion.h"

namespace sinew {

/// One person, from result to result.
struct Track {
  /// Zero until there is evidence enough to show them.
  int id = 0;
  /// In the newest result. A track that is not is remembered for a while, in case its person comes back.
  bool present = false;
  /// The results in a row that had them.
  int streak = 0;
  Motion motion;
  std::optional<Mask> mask;
  std::optional<Region> next;

  /// When a detector last agreed, how often it has, and how many whole searches have missed them since.
  Time confirmed_at{0};
  int confirmations = 0;
  int missed_searches = 0;
  /// What the detector last gave them, or zero.
  float detector_score = 0;
  /// When the pose model itself was last sure of them.
  Time sure_at{0};

  bool shown() const { return present && id != 0; }
  bool in_doubt() const { return confirmations == 0 || (missed_searches > 0 && sure_at < motion.time()); }
};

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
  /// `search` is what a detector found, if it has looked since the last update.
  void update(std::vector<Candidate> people, Time time, const Search* search, const TrackerOptions& options);
  /// Oldest first.
  const std::vector<Track>& tracks() const { return tracks_; }
  /// Whether the last update had no room for someone.
  bool is_full() const { return is_full_; }
  /// The next result is a first one again. Ids are not used twice.
  void forget();

 private:
  const Track* find(int id) const;
  void drop_doubles(std::vector<Candidate>& people, Time time) const;
  std::vector<int> assign(const std::vector<Candidate>& people, Time time,
                          const TrackerOptions& options) const;
  bool is_faint(const Candidate& person, const TrackerOptions& options) const;
  void admit(const std::vector<Candidate>& people, const std::vector<int>& track_of,
             const TrackerOptions& options);
  void check_against(const Search& search, const TrackerOptions& options);
  void limit_memories(int most);

  std::vector<Track> tracks_;
  int last_id_ = 0;
  bool first_result_ = true;
  bool is_full_ = false;
  /// The detector's score that starts or confirms a track.
  float detector_start_score_ = 0;
};

}  // namespace sinew
