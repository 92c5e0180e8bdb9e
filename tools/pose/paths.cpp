#include "tools/pose/paths.h"

#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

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

PendingFile::PendingFile(std::string path)
    : path_(std::move(path)), draft_(concat(path_, ".", getpid(), ".part")) {
  FILE* file = std::fopen(draft_.c_str(), "we");
  if (!file) fail("cannot write ", path_, ": ", g_strerror(errno));
  std::fclose(file);
}

PendingFile::~PendingFile() { std::remove(draft_.c_str()); }

void PendingFile::commit() {
  if (std::rename(draft_.c_str(), path_.c_str()) != 0) fail("cannot write ", path_, ": ", g_strerror(errno));
}

}  // namespace sinew::tools
