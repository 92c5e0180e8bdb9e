#include "backends/gpu/disk_cache.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "core/base/error.h"
#include "core/base/file.h"

namespace sinew::gpu {
namespace {

constexpr size_t kDigestLength = 32;
constexpr std::string_view kFolderPrefix = "gpu-";
// Changes when the layout of any entry does.
constexpr int kVersion = 2;

constexpr unsigned kWritesBetweenTrims = 64;
// The least that a file takes on a disk.
constexpr size_t kBlockBytes = 4096;
constexpr time_t kDay = 24 * 60 * 60;

/// An entry's first line. Drivers crash on damaged binaries, and on each other's.
std::string seal_of(const std::string& name, std::string_view content) {
  return digest(concat(name, "\n", content)) + "\n";
}

/// An entry's time of change is when it was last used, to within a day, which spares flash memory.
void note_use(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && std::abs(std::time(nullptr) - status.st_mtime) > kDay)
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

struct CachedFile {
  time_t used;
  size_t bytes;
  std::string path;
};

/// Links are not followed, so that nothing outside the cache is ever removed.
void list_files(const std::string& folder, std::string_view prefix, int depth,
                std::vector<CachedFile>& files) {
  g_autoptr(GDir) entries = g_dir_open(folder.c_str(), 0, nullptr);
  while (const char* name = entries ? g_dir_read_name(entries) : nullptr) {
    std::string path = concat(folder, "/", name);
    struct stat status {};
    if (!std::string_view(name).starts_with(prefix) || lstat(path.c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode) && depth > 0) list_files(path, "", depth - 1, files);
    if (S_ISREG(status.st_mode) && depth == 0)
      files.push_back({status.st_mtime, std::max<size_t>(status.st_size, kBlockBytes), std::move(path)});
  }
}

void trim() {
  std::vector<CachedFile> files;
  list_files(cache_path(""), kFolderPrefix, 2, files);
  std::ranges::sort(files, std::greater(), &CachedFile::used);
  size_t bytes = 0;
  for (const CachedFile& file : files) {
    bytes += file.bytes;
    if (bytes <= DiskCache::kMostBytes) continue;
    unlink(file.path.c_str());
    rmdir(file.path.substr(0, file.path.rfind('/')).c_str());
  }
}

}  // namespace

std::string digest(std::string_view text) {
  return sha256(std::as_bytes(std::span(text))).substr(0, kDigestLength);
}

DiskCache::DiskCache(const std::string& folder)
    : path_(cache_path(concat(kFolderPrefix, kVersion, "/", folder, "/"))) {}

std::string DiskCache::read(const std::string& name) const {
  const std::string path = path_ + name;
  if (access(path.c_str(), F_OK) != 0) return {};
  try {
    std::string entry;
    read_file(path, [&](size_t size) {
      if (size > kMostBytes) fail(path, " is too large to be an entry of the cache");
      entry.resize(size);
      return reinterpret_cast<std::byte*>(entry.data());
    });
    std::string content = entry.substr(std::min(entry.size(), kDigestLength + 1));
    if (!entry.starts_with(seal_of(name, content))) fail(path, " is damaged, and will be made again");
    note_use(path);
    return content;
  } catch (const Error& error) {
    g_log("Sinew", G_LOG_LEVEL_INFO, "%s", error.what());
    return {};
  }
}

void DiskCache::write(const std::string& name, std::string_view content) const {
  if (writes_++ % kWritesBetweenTrims == 0) trim();
  try {
    write_file_atomically(path_ + name, seal_of(name, content).append(content));
  } catch (const Error& error) {
    g_log("Sinew", G_LOG_LEVEL_INFO, "%s", error.what());
  }
}

}  // namespace sinew::gpu
