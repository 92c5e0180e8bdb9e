#include "tools/pose/input.h"

#include <gio/gio.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "tools/pose/camera.h"
#include "tools/pose/paths.h"
#include "tools/pose/provenance.h"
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

/// In the order of a file manager, where 2.jpg comes before 10.jpg.
std::vector<std::string> media_in(const std::string& folder) {
  std::multimap<std::string, std::string> sorted;
  g_autoptr(GDir) entries = g_dir_open(folder.c_str(), 0, nullptr);
  while (const char* name = entries ? g_dir_read_name(entries) : nullptr) {
    if (name[0] == '.') continue;
    g_autofree char* path = g_build_filename(folder.c_str(), name, nullptr);
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) std::cerr << "passing over the subfolder " << path << '\n';
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !is_photo_or_video(path)) continue;
    g_autofree char* valid = g_utf8_make_valid(name, -1);
    g_autofree char* key = g_utf8_collate_key_for_filename(valid, -1);
    if (provenance_of(path, OutputKind::Picture) != Provenance::Result) sorted.emplace(key, path);
  }
  std::vector<std::string> paths;
  for (const auto& [key, path] : sorted) paths.push_back(path);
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
  const auto add = [&](const std::string& location) {
    // Two cameras may differ only in what is secret.
    g_autofree char* name = g_utf8_make_valid(public_name(location).c_str(), -1);
    const int use = ++uses[name];
    inputs.push_back({location, use == 1 ? name : concat(name, " (", use, ")")});
  };
  for (const std::string& operand : operands) {
    const std::vector<std::string> media =
        is_camera(operand) ? std::vector<std::string>() : media_in(operand);
    if (media.empty()) add(operand);
    std::ranges::for_each(media, add);
  }
  return inputs;
}

}  // namespace sinew::tools
