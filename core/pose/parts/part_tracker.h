#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "core/pose/decoder.h"
#include "core/pose/parser.h"
#include "core/pose/parts/owners.h"

namespace sinew {

/// Follows the hands and faces of one stream's people: it chooses the crops of the parts' models, takes in
/// their results, and adds the parts to the poses. Results may be of earlier frames than the newest.
///
///     body's joints -> seed -> refiner -> crop -> landmarks -> next crop
///                       whole picture -> finder -^   (for close-ups)
class PartTracker {
 public:
  /// Call it first for each frame, with the people as they look in it.
  void see(const PoseSet& people, const FrameStamp& frame, std::span<const PartKind> kinds);

  /// Whether the finder should search this frame for close-ups.
  bool wants_search(PartKind kind, Time search_interval) const;
  /// A refiner that `is_costly` is seldom asked about a part that is being followed.
  std::vector<Region> crops_to_refine(PartKind kind, bool is_costly) const;
  std::vector<Region> crops_to_measure(PartKind kind) const;

  // Each takes a result of the crops that were asked for above, once. They throw if a tensor does not fit its
  // family.
  void add_search(const Inference& inference);
  void add_refinements(const Inference& inference);
  /// `new_id` is for a close-up that belongs to none of the people.
  void add_landmarks(const Inference& inference, const ParserOptions& options,
                     const std::function<int()>& new_id);

  /// Gives the people their parts as those should look in this frame, and adds a pose for each person of whom
  /// only a close-up is seen.
  void add_parts(PoseSet& people, const FrameStamp& frame, const ParserOptions& options) const;

  /// Results of crops that were asked for before are then ignored.
  void forget();

 private:
  PartTrack* find(int key);
  PartTrack& add_track(PartName name, int owner);
  void plant(const Pose& body, const Skeleton& skeleton, PartName name);
  bool goes_on(PartTrack& track) const;
  bool is_large(const Region& crop) const;
  bool rests(const PartTrack& track) const;
  size_t count_people() const;

  Time now_{0};
  Rect picture_;
  int scene_ = 0;
  std::vector<PartOwner> people_;
  std::vector<PartTrack> tracks_;
  std::map<PartKind, Time> searched_at_;
  int last_key_ = 0;
};

}  // namespace sinew
