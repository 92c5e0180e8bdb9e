#include "core/base/file.h"

#include <glib.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <memory>

#include "core/base/error.h"

namespace sinew {

void read_file(const std::string& path, const std::function<std::byte*(size_t)>& allocate) {
  // Asked before opening, because opening a named pipe would block.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail("cannot open ", path, ": ", g_strerror(errno));
  if (!S_ISREG(status.st_mode)) fail("cannot read ", path, ": it is not a regular file");

  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) fail("cannot open ", path, ": ", g_strerror(errno));
  std::byte* bytes = allocate(status.st_size);
  if (status.st_size > 0 && std::fread(bytes, status.st_size, 1, file.get()) != 1) {
    fail("cannot read ", path, ": ", std::ferror(file.get()) ? g_strerror(errno) : "it shrank while open");
  }
}

std::vector<std::byte> read_file(const std::string& path) {
  std::vector<std::byte> bytes;
  read_file(path, [&](size_t size) {
    bytes.resize(size);
    return bytes.data();
  });
  return bytes;
}

void write_file_atomically(const std::string& path, std::string_view content) {
  g_autofree char* folder = g_path_get_dirname(path.c_str());
  if (g_mkdir_with_parents(folder, 0755) != 0) fail("cannot create ", folder, ": ", g_strerror(errno));
  g_autoptr(GError) error = nullptr;
  if (!g_file_set_contents_full(path.c_str(), content.empty() ? "" : content.data(), std::ssize(content),
                                G_FILE_SET_CONTENTS_CONSISTENT, 0644, &error)) {
    fail("cannot write ", path, ": ", error->message);
  }
}

std::string cache_path(const std::string& name) {
  // GLib reads the variable only once, and a host program may set it later.
  const char* folder = g_getenv("XDG_CACHE_HOME");
  return concat(folder && *folder ? folder : g_get_user_cache_dir(), "/sinew/", name);
}

std::string sha256(std::span<const std::byte> bytes) {
  g_autofree char* digest = g_compute_checksum_for_data(
      G_CHECKSUM_SHA256, reinterpret_cast<const guchar*>(bytes.data()), bytes.size());
  return digest;
}

}  // namespace sinew
