#include "core/image/lettering.h"

#include <glib.h>

#include <algorithm>
#include <string>

namespace sinew {
namespace {

constexpr float kGridHeight = 8;
constexpr float kLetterGap = 2.6f;
constexpr float kSpaceWidth = 2;
/// Stands for the degree sign, since no text that reaches the table holds it.
constexpr char kDegree = '\1';

/// Each path is a run of points, and each point two digits: x, then y from 0 at the top to 8 at the baseline.
struct Glyph {
  char letter;
  std::string_view paths;
};

constexpr Glyph kGlyphs[] = {
    {'?', "02103041432425 2828"},
    {' ', ""},
    {'0', "103042463818060210"},
    {'1', "022028 0848"},
    {'2', "01103041430848"},
    {'3', "01103041433424 344547381807"},
    {'4', "38300646"},
    {'5', "400003334447381807"},
    {'6', "30200307183847443303"},
    {'7', "004018"},
    {'8', "14030110304143341405071838474534"},
    {'9', "18284541301001041545"},
    {'A', "082048 1535"},
    {'B', "08003041433404 3445473808"},
    {'C', "4130100206183847"},
    {'D', "00204246280800"},
    {'E', "40000848 0434"},
    {'F', "400008 0434"},
    {'G', "41301002061838474424"},
    {'H', "0008 4048 0444"},
    {'I', "0020 1018 0828"},
    {'J', "404738180706"},
    {'K', "0008 4005 1448"},
    {'L', "000848"},
    {'M', "0800356068"},
    {'N', "08004840"},
    {'O', "103041473818070110"},
    {'P', "08003041443505"},
    {'Q', "103041473818070110 2659"},
    {'R', "08003041433404 2448"},
    {'S', "413010010314344547381807"},
    {'T', "0040 2028"},
    {'U', "000718384740"},
    {'V', "002840"},
    {'W', "0018335860"},
    {'X', "0048 4008"},
    {'Y', "002440 2428"},
    {'Z', "00400848"},
    {'-', "0434"},
    {'_', "0848"},
    {'+', "0444 2226"},
    {'/', "0830"},
    {'.', "0808"},
    {',', "1709"},
    {':', "0303 0707"},
    {'!', "0005 0808"},
    {'\'', "0002"},
    {'(', "20020628"},
    {')', "00222608"},
    {kDegree, "102031322313020110"},
};

std::string spelling_of(std::string_view text) {
  g_autofree char* valid = g_utf8_make_valid(text.data(), std::ssize(text));
  std::string marked = valid;
  constexpr std::string_view kDegreeSign = "\u00b0";
  for (size_t at = 0; (at = marked.find(kDegreeSign, at)) != std::string::npos;)
    marked.replace(at, kDegreeSign.size(), 1, kDegree);
  g_autofree char* latin = g_str_to_ascii(marked.c_str(), "C");
  return latin;
}

}  // namespace

Lettering::Lettering(std::string_view text) {
  float left = 0;
  for (const char letter : spelling_of(text)) {
    const Glyph* glyph = std::ranges::find(kGlyphs, g_ascii_toupper(letter), &Glyph::letter);
    const std::string_view paths = (glyph == std::end(kGlyphs) ? kGlyphs : glyph)->paths;
    const auto point_at = [&](size_t at) {
      return Point{(left + static_cast<float>(paths[at] - '0')) / kGridHeight,
                   static_cast<float>(paths[at + 1] - '0') / kGridHeight};
    };
    width = (left + (paths.empty() ? kSpaceWidth : 0)) / kGridHeight;
    for (size_t at = 0; at + 2 < paths.size(); at += paths[at + 2] == ' ' ? 3 : 2) {
      if (paths[at + 2] == ' ') continue;
      segments.push_back({point_at(at), point_at(at + 2)});
      width = std::max({width, segments.back().from.x, segments.back().to.x});
    }
    left = width * kGridHeight + kLetterGap;
  }
}

}  // namespace sinew
