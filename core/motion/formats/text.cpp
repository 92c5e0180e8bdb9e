#include "core/motion/formats/text.h"

#include <array>
#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>

namespace sinew {

std::string decimal(double number, int decimals) {
  std::array<char, 2 * std::numeric_limits<double>::max_exponent10> digits;
  std::string text(
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed, decimals).ptr);
  if (text.starts_with('-') && text.find_first_not_of("-0.") == std::string::npos) text.erase(0, 1);
  return text;
}

std::string count_of(uint64_t number, const char* one, const char* many) {
  return std::to_string(number) + ' ' + (number == 1 ? one : many);
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_triples(std::span<const Keypoint> joints) {
  std::string text = "[";
  for (const Keypoint& joint : joints) {
    if (text.size() > 1) text += ',';
    text += decimal(joint.x, kPixelDecimals) + ',' + decimal(joint.y, kPixelDecimals) + ',' +
            decimal(joint.score, kScoreDecimals);
  }
  return text + ']';
}

}  // namespace sinew
