#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/pose/inference.h"

// Where a finder looks. A view of the whole picture misses small people and tiles cost time, so the choice
// depends on the picture and on who has been found. docs/search.md gives the rules.

namespace sinew {

/// Overlapping tiles of the input's shape, `across` of them along the picture's longer side. Throws if they
/// are over the limit.
std::vector<Region> tiles_of(const Rect& picture, Size input, int across);

/// What a finder is to look at in one frame.
struct Pass {
  bool has_whole_picture = false;
  std::vector<Region> tiles;
  /// Someone who is missing may yet be found by the next pass.
  bool partial = false;
};

/// What a search knows when a frame arrives.
struct Situation {
  Time time{0};
  Rect picture;
  Size input;
  /// How many people are being followed, and what a look at one costs beside one by the finder.
  size_t followed = 0;
  float crop_cost = 1;
  /// Those whom the finder has missed lately, or who have just been lost.
  std::span<const Region> sought;
  /// It is time for another view of the whole picture.
  bool is_due = true;
  bool is_live = false;
  size_t tiles_per_pass = 1;
};

/// Chooses the tiles for one stream.
class AutomaticSearch {
 public:
  /// Empty if the finder may rest.
  std::optional<Pass> next(const Situation& now);

 private:
  void earn_credit(const Situation& now);
  void look_closely(const Situation& now, Pass& pass);
  void sweep(size_t most, Pass& pass);

  /// The picture and input that the rest is for, and the tiles that cover it at every scale.
  Rect picture_;
  Size input_;
  std::vector<Region> tiles_;
  size_t next_tile_ = 0;
  /// What is left of the first sweep, which does not wait for credit.
  size_t unseen_tiles_ = 0;
  /// The tiles that the finder can afford. The first sweep leaves a debt.
  float credit_ = 0;
  /// The close looks of a search that has not reached everyone who is sought yet.
  std::vector<Region> close_looks_;
  /// When someone last needed a close look.
  std::optional<Time> small_person_at_;
};

}  // namespace sinew
