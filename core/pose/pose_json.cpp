#include "core/pose/pose_json.h"

#include <glib.h>

#include <charconv>
#include <cmath>
#include <ctime>

namespace sinew {
namespace {

constexpr int kPixelDecimals = 2;
constexpr int kFineDecimals = 4;

void put_number(std::string& out, float value, int decimals) {
  char text[64];
  // JSON has no NaN, and to_chars, unlike printf, ignores the locale.
  const float finite = std::isfinite(value) ? value : 0.0f;
  out.append(text, std::to_chars(text, std::end(text), finite, std::chars_format::fixed, decimals).ptr);
}

void put_string(std::string& out, const std::string& text) {
  const std::unique_ptr<char, decltype(&g_free)> valid(g_utf8_make_valid(text.data(), std::ssize(text)),
                                                       g_free);
  out += '"';
  for (const char letter : std::string_view(valid.get())) {
    if (static_cast<unsigned char>(letter) < ' ') {
      char escape[8];
      g_snprintf(escape, sizeof escape, "\\u%04x", letter);
      out += escape;
      continue;
    }
    if (letter == '"' || letter == '\\') out += '\\';
    out += letter;
  }
  out += '"';
}

template <typename Range, typename PutItem>
void put_array(std::string& out, const Range& items, PutItem put_item) {
  out += '[';
  std::string_view lead;
  for (const auto& item : items) {
    out += lead;
    put_item(item);
    lead = ", ";
  }
  out += ']';
}

template <size_t kCount>
void put_numbers(std::string& out, const std::array<float, kCount>& values, int decimals) {
  put_array(out, values, [&](float value) { put_number(out, value, decimals); });
}

void put_keypoint(std::string& out, const Keypoint& joint) {
  out += '[';
  for (const float coordinate : {joint.x, joint.y}) {
    put_number(out, coordinate, kPixelDecimals);
    out += ", ";
  }
  put_number(out, joint.score, kFineDecimals);
  out += ']';
}

void put_pose(std::string& out, const Pose& pose) {
  out += "{\"id\": " + std::to_string(pose.id) + ", \"score\": ";
  put_number(out, pose.score, kFineDecimals);
  out += ", \"box\": ";
  put_numbers(out, std::array{pose.box.x, pose.box.y, pose.box.width, pose.box.height}, kPixelDecimals);
  out += ", \"keypoints\": ";
  put_array(out, pose.keypoints, [&](const Keypoint& joint) { put_keypoint(out, joint); });
  if (!pose.world.empty()) {
    out += ", \"depth\": ";
    put_array(out, pose.keypoints, [&](const Keypoint& joint) { put_number(out, joint.z, kPixelDecimals); });
    out += ", \"world\": ";
    put_array(out, pose.world, [&](const auto& point) { put_numbers(out, point, kFineDecimals); });
  }
  out += '}';
}

std::string nanoseconds_or_null(std::optional<Time> time) {
  return time ? std::to_string(time->count()) : "null";
}

std::string iso_8601(std::chrono::system_clock::time_point time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t since_epoch = std::chrono::system_clock::to_time_t(whole);
  std::tm utc{};
  gmtime_r(&since_epoch, &utc);
  char text[64];
  g_snprintf(text, sizeof text, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", utc.tm_year + 1900, utc.tm_mon + 1,
             utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
             static_cast<int>((time - whole) / std::chrono::milliseconds(1)));
  return text;
}

void put_text_field(std::string& out, std::string_view key, const std::string& text) {
  out.append(", \"").append(key).append("\": ");
  put_string(out, text);
}

}  // namespace

std::string pose_json_line(const FrameLabel& frame, const PoseSet& set) {
  std::string out = "{\"pts\": " + nanoseconds_or_null(frame.pts);
  out += ", \"source_pts\": " + nanoseconds_or_null(set.source_pts);
  out += ", \"width\": " + std::to_string(frame.size.width);
  out += ", \"height\": " + std::to_string(frame.size.height);
  if (frame.orientation) put_text_field(out, "orientation", orientation_tag(*frame.orientation));
  if (!frame.stream.empty()) put_text_field(out, "stream", frame.stream);
  if (frame.time) put_text_field(out, "time", iso_8601(*frame.time));
  if (set.skeleton) {
    put_text_field(out, "skeleton", set.skeleton->name);
  } else {
    out += ", \"skeleton\": null";
  }
  out += ", \"poses\": ";
  put_array(out, set.poses, [&](const Pose& pose) { put_pose(out, pose); });
  out += "}\n";
  return out;
}

}  // namespace sinew
