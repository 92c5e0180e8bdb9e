#include "tools/pose/paths.h"

#include <glib.h>
#include <sys/stat.h>

#include "core/base/error.h"

namespace sinew::tools {
namespace {

std::string file_name_of(const std::string& path) {
  const bool is_url = path.find("://") != std::string::npos;
  g_autofree char* name = g_path_get_basename((is_url ? path.substr(0, path.find('?')) : path).c_str());
  return name;
}

std::string absolute(const std::string& path) {
  g_autofree char* full = g_canonicalize_filename(path.c_str(), nullptr);
  return full;
}

std::string identity_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? concat(status.st_dev, ":", status.st_ino) : absolute(path);
}

bool holds_something(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

}  // namespace

std::string extension_of(const std::string& path) {
  const std::string name = file_name_of(path);
  const size_t dot = name.rfind('.');
  g_autofree char* lower = g_ascii_strdown(dot == std::string::npos ? "" : name.c_str() + dot + 1, -1);
  return lower;
}

OutputPaths::OutputPaths(const std::vector<std::string>& inputs) : many_(inputs.size() > 1) {
  for (const std::string& input : inputs) {
    g_autofree char* local = g_filename_from_uri(input.c_str(), nullptr, nullptr);
    taken_.insert(identity_of(local ? local : input));
  }
}

bool OutputPaths::is_folder(const std::string& given) const {
  if (g_file_test(given.c_str(), G_FILE_TEST_EXISTS)) return g_file_test(given.c_str(), G_FILE_TEST_IS_DIR);
  return given.ends_with('/') || (many_ && given != "-" && extension_of(given).empty());
}

bool OutputPaths::is_taken(const std::string& path) const {
  return taken_.contains(identity_of(path)) || taken_.contains(absolute(path));
}

std::string OutputPaths::claim(const std::string& path) {
  if (is_taken(path)) fail("will not write to ", path, ", which is also an input or another output");
  g_autofree char* folder = g_path_get_dirname(path.c_str());
  if (g_mkdir_with_parents(folder, 0777) != 0) fail("cannot create ", folder, ": ", g_strerror(errno));
  taken_.insert(absolute(path));
  return path;
}

std::string OutputPaths::claim_in(const std::string& folder, const std::string& input,
                                  const std::string& ending) {
  const std::string name = file_name_of(input);
  const std::string stem = concat(folder, folder.ends_with('/') ? "" : "/", name.substr(0, name.rfind('.')));
  std::string path = stem + ending;
  for (int number = 2; is_taken(path); ++number) path = concat(stem, "-", number, ending);
  return claim(path);
}

std::string OutputPaths::unused_like(const std::string& path) const {
  const size_t dot = extension_of(path).empty() ? path.size() : path.rfind('.');
  std::string candidate = path;
  for (int number = 2; holds_something(candidate) || (candidate != path && is_taken(candidate)); ++number)
    candidate = concat(path.substr(0, dot), "-", number, path.substr(dot));
  return candidate;
}

}  // namespace sinew::tools
