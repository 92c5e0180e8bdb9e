#include "core/motion/formats/trc.h"

#include <glib.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/motion/angles.h"
#include "core/motion/formats/landmark.h"
#include "core/motion/formats/text.h"

namespace sinew {
namespace {

/// The last field is for the file's first name. No reader uses it, so it can say where the file came from.
constexpr std::string_view kFirstLine = "PathFileType\t4\t(X/Y/Z)\tSinew.trc\n";
constexpr std::string_view kFirstLineOfACamera = "PathFileType\t4\t(X/Y/Z)\tSinew-camera.trc\n";

/// The markers that Pose2Sim's models have, by the joints that they stand for.
constexpr std::pair<const char*, const char*> kKnownMarkers[] = {{"pelvis", "Hip"},
                                                                 {"neck", "Neck"},
                                                                 {"head_top", "Head"},
                                                                 {"left_big_toe", "LBigToe"},
                                                                 {"right_big_toe", "RBigToe"},
                                                                 {"left_thumb", "LThumb"},
                                                                 {"right_thumb", "RThumb"},
                                                                 {"left_index", "LIndex"},
                                                                 {"right_index", "RIndex"},
                                                                 {"left_pinky", "LPinky"},
                                                                 {"right_pinky", "RPinky"}};

struct Marker {
  std::string name;
  Landmark landmark;
};

/// `left_small_toe` becomes `LSmallToe`. OpenSim splits names at spaces, so only letters and digits stay.
std::string marker_name(std::string_view joint) {
  std::string name;
  for (const auto& [side, letter] : {std::pair<std::string_view, char>{"left_", 'L'}, {"right_", 'R'}}) {
    if (!name.empty() || !joint.starts_with(side)) continue;
    name = letter;
    joint.remove_prefix(side.size());
  }
  bool starts_word = true;
  for (const char letter : joint) {
    if (g_ascii_isalnum(letter)) name += starts_word ? g_ascii_toupper(letter) : letter;
    starts_word = !g_ascii_isalnum(letter);
  }
  return name;
}

/// Each joint in the skeleton's order, then the hips' middle and the neck if it has none.
std::vector<Marker> markers_of(const Skeleton& skeleton) {
  std::vector<Marker> markers;
  for (int i = 0; i < std::ssize(skeleton.joints); ++i)
    markers.push_back({marker_name(skeleton.joints[i]), {i, i}});
  for (const auto& [joint, name] : kKnownMarkers) {
    const auto landmark = find_landmark(skeleton, joint);
    if (!landmark) continue;
    if (landmark->first == landmark->second) {
      markers[landmark->first].name = name;
    } else {
      markers.push_back({name, *landmark});
    }
  }
  std::set<std::string> taken{""};
  for (size_t i = 0; i < markers.size(); ++i) {
    while (!taken.insert(markers[i].name).second) markers[i].name += concat("Joint", i);
  }
  return markers;
}

std::string cells_of(const Clip::Frame& frame, const Landmark& marker) {
  if (std::min(frame.scores[marker.first], frame.scores[marker.second]) < kSeenScore)
    return "\tNaN\tNaN\tNaN";
  const Vec3 place = marker.in(frame.joints);
  std::string cells;
  for (const float metres : {place.x, place.y, place.z}) cells += '\t' + decimal(metres, kMetreDecimals);
  return cells;
}

}  // namespace

std::string trc_text(const Clip& clip, bool is_from_camera) {
  const std::vector<Marker> markers = markers_of(*clip.skeleton);
  const std::string rate = concat(1 / clip.interval);
  const size_t count = clip.frames.size();
  // TRC counts frames from 1.
  const uint64_t first = clip.first_frame + 1;
  std::string text = concat(
      is_from_camera ? kFirstLineOfACamera : kFirstLine,
      "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames\n",
      rate, "\t", rate, "\t", count, "\t", markers.size(), "\tm\t", rate, "\t", first, "\t", count,
      "\nFrame#\tTime");
  for (const Marker& marker : markers) text += concat("\t", marker.name, "\t\t");
  text += "\n\t";
  for (size_t i = 1; i <= markers.size(); ++i) text += concat("\tX", i, "\tY", i, "\tZ", i);
  text += "\n\n";

  for (size_t i = 0; i < count; ++i) {
    text += concat(first + i, "\t",
                   decimal(clip.start + static_cast<double>(i) * clip.interval, kSecondDecimals));
    for (const Marker& marker : markers) text += cells_of(clip.frames[i], marker.landmark);
    text += '\n';
  }
  return text;
}

bool is_repeatable_trc(std::string_view start) { return start.starts_with(kFirstLine); }

}  // namespace sinew
