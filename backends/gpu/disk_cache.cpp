#include "backends/gpu/disk_cache.h"

#include <glib.h>

#include "core/base/error.h"
#include "core/base/file.h"

namespace sinew::gpu {
namespace {

constexpr size_t kDigestLength = 32;
// Changes when the layout of any entry does.
constexpr std::string_view kVersion = "gpu-1";

}  // namespace

std::string digest(std::string_view text) {
  return sha256(std::as_bytes(std::span(text))).substr(0, kDigestLength);
}

DiskCache::DiskCache(const std::string& folder) : path_(cache_path(concat(kVersion, "/", folder, "/"))) {}

// An entry starts with a line that holds the digest of the rest, since drivers crash on damaged binaries.
std::string DiskCache::read(const std::string& name) const {
  try {
    const std::vector<std::byte> bytes = read_file(path_ + name);
    const std::string_view entry(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const std::string_view content = entry.substr(std::min(entry.size(), kDigestLength + 1));
    if (entry.starts_with(digest(content))) return std::string(content);
  } catch (const Error& error) {
    g_log("Sinew", G_LOG_LEVEL_DEBUG, "%s", error.what());
  }
  return {};
}

void DiskCache::write(const std::string& name, std::string_view content) const {
  try {
    write_file_atomically(path_ + name, concat(digest(content), "\n", content));
  } catch (const Error& error) {
    g_log("Sinew", G_LOG_LEVEL_INFO, "%s", error.what());
  }
}

}  // namespace sinew::gpu
