#include "core/base/file.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "core/base/error.h"

namespace sinew {
namespace {

/// Negative if it could not be opened. Opening never blocks, as it otherwise would on a named pipe.
class Descriptor {
 public:
  Descriptor(const std::string& path, int flags, int folder = AT_FDCWD)
      : fd_(openat(folder, path.c_str(), flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)) {
    if (fd_ >= 0) fcntl(fd_, F_SETFL, flags);
  }
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  operator int() const { return fd_; }

 private:
  int fd_;
};

Descriptor open_without_links(const std::string& path, int flags) {
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos || slash == 0) return {path, flags | O_NOFOLLOW};
  Descriptor folder = open_without_links(path.substr(0, slash), O_PATH | O_DIRECTORY);
  if (folder < 0) return folder;
  return {path.substr(slash + 1), flags | O_NOFOLLOW, folder};
}

/// A limit on the size of files, or a closed pipe, would otherwise end the host program.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    for (const int signal : {SIGXFSZ, SIGPIPE}) sigaddset(&held_, signal);
    pthread_sigmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  ~HeldSignals() {
    const timespec no_wait{};
    sigtimedwait(&held_, nullptr, &no_wait);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

/// A device, a pipe or `/dev/stdout`, which a new file must not take the place of.
bool is_stream(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 &&
         (!S_ISREG(status.st_mode) ||
          (path.starts_with("/dev/") && g_file_test(path.c_str(), G_FILE_TEST_IS_SYMLINK)));
}

void append_to_stream(const std::string& path, std::string_view content) {
  const Descriptor stream(path, O_WRONLY | O_APPEND);
  if (stream < 0 || write(stream, content.data(), content.size()) != std::ssize(content))
    fail("cannot write ", path, ": ", g_strerror(errno));
}

}  // namespace

void read_file(const std::string& path, const std::function<std::byte*(size_t)>& allocate, Links links) {
  // The size is that of the open file, since another may take its name at any time.
  const Descriptor file =
      links == Links::Refused ? open_without_links(path, O_RDONLY) : Descriptor(path, O_RDONLY);
  struct stat status {};
  if (file < 0 || fstat(file, &status) != 0) {
    fail(errno == ENOENT || errno == ENOTDIR ? ErrorKind::NotFound : ErrorKind::Unreadable, "cannot open ",
         path, ": ", g_strerror(errno));
  }
  if (!S_ISREG(status.st_mode))
    fail(ErrorKind::Unreadable, "cannot read ", path, ": it is not a regular file");

  std::byte* bytes = nullptr;
  try {
    bytes = allocate(status.st_size);
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::Unreadable, "cannot read ", path, ": out of memory for its ", status.st_size, " bytes");
  }
  for (off_t done = 0; done < status.st_size;) {
    const ssize_t count = read(file, bytes + done, status.st_size - done);
    if (count == 0) fail(ErrorKind::Unreadable, "cannot read ", path, ": it shrank while open");
    if (count < 0 && errno != EINTR)
      fail(ErrorKind::Unreadable, "cannot read ", path, ": ", g_strerror(errno));
    if (count > 0) done += count;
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
  const HeldSignals held;
  if (is_stream(path)) return append_to_stream(path, content);
  g_autofree char* folder = g_path_get_dirname(path.c_str());
  if (g_mkdir_with_parents(folder, 0755) != 0) fail("cannot create ", folder, ": ", g_strerror(errno));

  struct stat earlier {};
  const bool replaces = stat(path.c_str(), &earlier) == 0;
  const int mode = replaces ? static_cast<int>(earlier.st_mode & ACCESSPERMS) : DEFFILEMODE;
  g_autoptr(GError) error = nullptr;
  if (!g_file_set_contents_full(path.c_str(), content.empty() ? "" : content.data(), std::ssize(content),
                                G_FILE_SET_CONTENTS_CONSISTENT, mode, &error)) {
    // GLib's message names its temporary file, and gives the reason last.
    const std::string_view message = error->message;
    fail("cannot write ", path, ": ", message.substr(message.rfind(": ") + 2));
  }
  // The umask may have taken permissions away.
  if (replaces) chmod(path.c_str(), mode);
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
