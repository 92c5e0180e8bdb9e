#pragma once

#include <optional>
#include <vector>

#include "core/pose/appearance.h"
#include "core/pose/decoder.h"
#include "core/pose/parser.h"

namespace sinew {

/// A person in one result. Every number in it is finite.
struct Candidate {
  Pose pose;
  std::optional<Mask> mask;
  /// Where to look for them next.
  std::optional<Region> next;
  /// Which of the result's crops showed them, and that crop's track and detector score.
  int crop = 0;
  int track_id = 0;
  float detector_score = 0;
  /// They score less than `min-score`, which is enough to continue a track but not to start one.
  bool is_weak = false;
  /// The detector proposed them with too little evidence to start a track.
  bool is_faint = false;

  /// Empty if the result has no thumbnails. The rest says how far it can be trusted.
  Appearance appearance;
  Rect trunk;
  bool is_at_edge = false;
  bool is_covered = false;

  bool is_clear() const { return !is_at_edge && !is_covered; }
};

struct Candidates {
  /// Best first, and hardly more than kMaxPeople.
  std::vector<Candidate> people;
  /// Those that are not of one person.
  std::vector<Mask> masks;
};

/// What one crop of a result shows: sound detections that score enough, in upright coordinates times `scale`.
Decoded decode_crop(const ModelDescription& model, const Inference& inference, const ParserOptions& options,
                    int crop, float scale);

/// What a finder saw in every crop of a result, best first, and each person once.
std::vector<Proposal> find_proposals(const ModelDescription& model, const Inference& inference,
                                     const ParserOptions& options);

/// What the stream that a result belongs to needs of its candidates.
struct CandidateOptions {
  const Anatomy& anatomy;
  /// From upright pixels to the candidates' coordinates.
  float scale = 1;
  bool has_finder = false;
  /// Whether there are tracks that weak candidates could continue.
  bool wants_weak = false;
};

/// Decodes every crop of a result.
Candidates find_candidates(const ModelDescription& model, const Inference& inference,
                           const ParserOptions& options, const CandidateOptions& stream);

/// A person's score, from the landmark model's and the finder's, which is zero if there is none. Most
/// landmark models only say how well they placed the joints, and will place them on anything. The geometric
/// mean ranks as their publishers' product does, and is at least `min-score` if both scores are.
float combined_score(const ModelDescription& model, float own, float finders);

/// The score whose odds are `factor` times as good.
inline float with_odds(float score, float factor) { return factor * score / (1 + (factor - 1) * score); }

}  // namespace sinew
