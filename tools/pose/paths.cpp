#include "tools/pose/paths.h"

#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "core/base/error.h"

namespace sinew::tools {
namespace {

std::string absolute(const std::string& path) {
  g_autofree char* full = g_canonicalize_filename(path.c_str(), nullptr);
  return full;
}

std::string identity_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? concat(status.st_dev, ":", status.st_ino) : absolute(path);
}

bool holds_something(const std::string& path) {
  return provenance_of(path, OutputKind::Picture) != Provenance::Nothing;
}

std::string insert_before_extension(std::string path, const std::string& text) {
  return path.insert(extension_of(path).empty() ? path.size() : path.rfind('.'), text);
}

}  // namespace

std::string extension_of(const std::string& path) {
  const size_t dot = path.find_last_of("./");
  if (dot == std::string::npos || path[dot] == '/') return "";
  g_autofree char* lower = g_ascii_strdown(path.c_str() + dot + 1, -1);
  return lower;
}

std::string read_part(const std::string& path, int64_t offset, size_t size) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(size, '\0');
  bytes.resize(file.seekg(offset).read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

bool is_stream(const std::string& path) {
  struct stat status {};
  // These names may lead to a regular file, which the shell has opened.
  return path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

void say_it_is_kept(const std::string& wanted, const std::string& path, OutputKind kind) {
  constexpr const char* kWhatGoes[] = {"picture goes", "poses go", "events go", "report goes"};
  std::cerr << concat("sinew: ", wanted, " is kept, so the ", kWhatGoes[static_cast<int>(kind)], " to ", path,
                      "\n");
}

OutputPaths::OutputPaths(const std::vector<Input>& inputs, const std::string& rules, bool force)
    : force_(force) {
  for (const Input& input : inputs) taken_.insert(identity_of(input.path().value_or(input.location)));
  if (!rules.empty()) taken_.insert(identity_of(rules));
}

bool OutputPaths::is_taken(const std::string& path) const {
  const std::lock_guard lock(mutex_);
  return taken_.contains(identity_of(path)) || taken_.contains(absolute(path));
}

std::string OutputPaths::claim(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (is_taken(path)) fail("will not write to ", path, ", which is also an input or another output");
  g_autofree char* folder = g_path_get_dirname(path.c_str());
  if (g_mkdir_with_parents(folder, 0777) != 0) fail("cannot create ", folder, ": ", g_strerror(errno));
  taken_.insert(absolute(path));
  return path;
}

std::string OutputPaths::claim_in(const std::string& folder, const Input& input, const std::string& ending) {
  const std::lock_guard lock(mutex_);
  const std::string name = input.file_name();
  const std::string stem = concat(folder, folder.ends_with('/') ? "" : "/", name.substr(0, name.rfind('.')));
  std::string path = stem + ending;
  for (int number = 2; is_taken(path); ++number) path = concat(stem, "-", number, ending);
  return claim(path);
}

void OutputPaths::check_replaceable(const std::string& path, OutputKind kind) const {
  if (force_ || is_stream(path)) return;
  const Provenance provenance = provenance_of(path, kind);
  const char* advice = ". Name another output, or add --force";
  if (provenance == Provenance::Other) {
    fail("will not write over ", path, ", which is not ", noun_for(kind), " that Sinew made from a file",
         advice);
  }
  if (provenance == Provenance::Result && access(path.c_str(), W_OK) != 0)
    fail("will not write over ", path, ", which is read-only", advice);
}

std::string OutputPaths::claim_unused_like(const std::string& path) {
  const std::lock_guard lock(mutex_);
  std::string candidate = path;
  for (int number = 2; holds_something(candidate) || (candidate != path && is_taken(candidate)); ++number)
    candidate = insert_before_extension(path, concat("-", number));
  taken_.insert(absolute(candidate));
  return candidate;
}

std::string OutputPaths::claim_beside(const std::string& path, const std::string& addition, OutputKind kind) {
  const std::lock_guard lock(mutex_);
  const auto is_in_the_way = [&](const std::string& name) {
    return is_taken(name) || is_stream(name) || provenance_of(name, kind) == Provenance::Other ||
           (holds_something(name) && access(name.c_str(), W_OK) != 0);
  };
  std::string candidate = insert_before_extension(path, addition);
  for (int number = 2; is_in_the_way(candidate); ++number)
    candidate = insert_before_extension(path, concat(addition, "-", number));
  return claim(candidate);
}

std::set<std::string> OutputPaths::unclaimed_beside(const std::string& path,
                                                    const std::string& addition) const {
  const size_t dot = extension_of(path).empty() ? path.size() : path.rfind('.');
  const std::string start = path.substr(0, dot) + addition;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  std::set<std::string> found;
  g_autoptr(GDir) entries = g_dir_open(folder.empty() ? "." : folder.c_str(), 0, nullptr);
  while (const char* name = entries ? g_dir_read_name(entries) : nullptr) {
    const std::string other = folder + name;
    const size_t end = std::min(other.find_first_not_of("0123456789-", start.size()), other.size());
    if (other.starts_with(start) && end > start.size() && other.substr(end) == path.substr(dot) &&
        !is_taken(other))
      found.insert(other);
  }
  return found;
}

std::string OutputPaths::partial_like(const std::string& path, OutputKind kind) const {
  std::string candidate = insert_before_extension(path, ".partial");
  for (int number = 2; is_taken(candidate) || provenance_of(candidate, kind) == Provenance::Other; ++number)
    candidate = insert_before_extension(path, concat(".partial-", number));
  return candidate;
}

}  // namespace sinew::tools
