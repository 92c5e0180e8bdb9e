#pragma once

// Which of a result's candidates continues which track.

#include <span>
#include <vector>

#include "core/pose/track.h"

namespace sinew {

/// How long someone who is out of sight keeps their id: if they are known by their appearance, and if not.
inline constexpr Time kMemory = std::chrono::seconds(5);
inline constexpr Time kBlindMemory = std::chrono::milliseconds(1500);
/// The longest that a newcomer's id waits for a good look at them.
inline constexpr Time kWaitInPoorView = std::chrono::milliseconds(1200);
/// A gap this short is a missed result rather than an absence.
inline constexpr Time kBlink = std::chrono::milliseconds(250);

/// Null if there is no such track.
const Track* find_track(std::span<const Track> tracks, int key);

/// Overlapping crops show one person twice. The view that best continues a track stays, or else the best.
void drop_doubles(std::vector<Candidate>& people, std::span<const Track> tracks, Time time);
/// Seen close up in a tile, a foot or a hand can pass for a whole person. This drops the small newcomers who
/// lie within someone who scores `sure_score`, unless they score that too.
void drop_body_parts(std::vector<Candidate>& people, float sure_score);

/// Sets each candidate's `is_covered`.
void mark_covered(std::span<Candidate> people);

/// Whether a candidate stands where this track's person should be.
bool covers(const Candidate& person, const Track& track, Time time);

/// Whether a candidate looks like someone who has been away for long, but shows too little to be sure of it.
bool may_yet_prove_to_be(const Candidate& person, const Track& track, Time time);

/// In body sizes, from where a track's person should be. Empty if they could not have got so far by now.
std::optional<float> distance_in_reach(const Candidate& person, const Track& track, Time time);

/// Each candidate's index in `tracks`, or kUnassigned, by the best assignment on place and appearance.
std::vector<int> associate(std::span<const Candidate> people, std::span<const Track> tracks, Time time);

}  // namespace sinew
