#include "tools/pose/input.h"

#include <gio/gio.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <utility>

#include "tools/pose/camera.h"
#include "tools/pose/paths.h"
#include "tools/pose/provenance.h"
#include "tools/pose/saved_stream.h"
#include "tools/terminal/public_name.h"

namespace sinew::tools {
namespace {

constexpr const char* kLiveSchemes[] = {"rtsp", "rtmp", "rtp", "rist", "srt", "udp", "v4l2"};
constexpr size_t kBytesThatTellAType = 4096;

bool is_photo_or_video(const std::string& path) {
  const std::string start = read_part(path, 0, kBytesThatTellAType);
  g_autofree char* type = g_content_type_guess(path.c_str(), reinterpret_cast<const guchar*>(start.data()),
                                               start.size(), nullptr);
  return g_str_has_prefix(type, "image/") || g_str_has_prefix(type, "video/");
}

bool is_original(const std::string& path) {
  return is_photo_or_video(path) && provenance_of(path, OutputKind::Picture) != Provenance::Result;
}

/// In the order of a file manager, where 2.jpg comes before 10.jpg.
std::vector<std::string> inputs_in(const std::string& folder) {
  std::multimap<std::string, std::string> sorted;
  g_autoptr(GDir) entries = g_dir_open(folder.c_str(), 0, nullptr);
  while (const char* name = entries ? g_dir_read_name(entries) : nullptr) {
    if (name[0] == '.') continue;
    g_autofree char* path = g_build_filename(folder.c_str(), name, nullptr);
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) std::cerr << "passing over the subfolder " << path << '\n';
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) continue;
    g_autofree char* valid = g_utf8_make_valid(name, -1);
    g_autofree char* key = g_utf8_collate_key_for_filename(valid, -1);
    sorted.emplace(key, path);
  }
  std::vector<std::string> paths;
  for (const auto is_wanted : {is_original, is_finished_pose_file}) {
    for (const auto& [key, path] : sorted) {
      if (is_wanted(path)) paths.push_back(path);
    }
    if (!paths.empty()) break;
  }
  return paths;
}

}  // namespace

std::optional<std::string> Input::path() const {
  if (is_camera(location)) return std::nullopt;
  if (location.find("://") == std::string::npos || g_file_test(location.c_str(), G_FILE_TEST_EXISTS))
    return location;
  g_autofree char* local = g_filename_from_uri(location.c_str(), nullptr, nullptr);
  return local ? std::optional<std::string>(local) : std::nullopt;
}

bool Input::is_known_to_be_live() const {
  const auto is_its_scheme = [&](const char* scheme) { return location.starts_with(scheme); };
  return is_camera(location) || (!path() && std::ranges::any_of(kLiveSchemes, is_its_scheme));
}

std::string Input::file_name() const {
  if (saved && saved->is_one_of_several) return Input{name}.file_name();
  if (is_camera(location) && !location.starts_with('/')) return "camera";
  const std::string shown = public_name(location);
  g_autofree char* last = g_path_get_basename(path().value_or(shown.substr(0, shown.find('?'))).c_str());
  return last;
}

void Input::say(const std::string& text) const {
  std::cerr << concat("sinew: ", name, ": ", path() ? text : without_secrets(text, location), "\n");
}

std::vector<Input> list_inputs(const std::vector<std::string>& operands) {
  std::vector<Input> inputs;
  std::map<std::string, int> uses;
  const auto add = [&](const std::string& location, std::shared_ptr<const SavedStream> saved) {
    // Two cameras may differ only in what is secret.
    const std::string shown = public_name(saved && !saved->name.empty() ? saved->name : location);
    g_autofree char* name = g_utf8_make_valid(shown.c_str(), -1);
    const int use = ++uses[name];
    inputs.push_back({location, use == 1 ? name : concat(name, " (", use, ")"), saved,
                      saved ? saved->layout : PoseLayout()});
  };
  for (const std::string& operand : operands) {
    std::vector<std::string> locations = is_camera(operand) ? std::vector<std::string>() : inputs_in(operand);
    if (locations.empty()) locations.push_back(operand);
    for (const std::string& location : locations) {
      const std::optional<std::string> path = Input{location}.path();
      if (!path || !is_meant_as_pose_file(*path)) {
        add(location, nullptr);
        continue;
      }
      for (SavedStream& stream : scan_pose_file(*path))
        add(location, std::make_shared<const SavedStream>(std::move(stream)));
    }
  }
  return inputs;
}

}  // namespace sinew::tools
