#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/pose/pose.h"

// How the formats write numbers and names.

namespace sinew {

inline constexpr int kPixelDecimals = 2;
inline constexpr int kScoreDecimals = 4;
inline constexpr int kMetreDecimals = 4;
inline constexpr int kSecondDecimals = 6;

/// With a decimal point in any locale, and no sign before a zero.
std::string decimal(double number, int decimals);
/// As in `1 person` and `2 people`.
std::string count_of(uint64_t number, const char* one, const char* many);
/// In quotes. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);
/// One flat JSON array: x, y and score of the first joint, then of the second, and so on.
std::string json_triples(std::span<const Keypoint> joints);

}  // namespace sinew
