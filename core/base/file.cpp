#include "core/base/file.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <utility>

#include "core/base/error.h"

namespace sinew {
namespace {

/// Negative if it could not be opened. Opening never blocks, as it otherwise would on a named pipe.
class Descriptor {
 public:
  Descriptor(const std::string& path, int flags, int folder = AT_FDCWD)
      : fd_(openat(folder, path.c_str(), flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0644)) {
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

/// Gives the errno of a failure, or zero.
int write_all(int fd, std::string_view content) {
  const HeldSignals held;
  while (!content.empty()) {
    const ssize_t written = write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) content.remove_prefix(written);
  }
  return 0;
}

void check_write(const std::string& path, int error) {
  if (error != 0) fail("cannot write ", path, ": ", g_strerror(error));
}

/// A device, a pipe or `/dev/stdout`, which a new file must not take the place of.
bool is_stream(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 &&
         (!S_ISREG(status.st_mode) ||
          (path.starts_with("/dev/") && g_file_test(path.c_str(), G_FILE_TEST_IS_SYMLINK)));
}

bool is_still_named(int fd, const std::string& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(fd, &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

/// A file being written. Its writer holds a lock on it, so one without a lock was left by a kill.
struct Draft {
  std::string path;
  Descriptor file;
};

void remove_if_abandoned(const std::string& draft) {
  const Descriptor file(draft, O_WRONLY | O_NOFOLLOW);
  if (file >= 0 && flock(file, LOCK_EX | LOCK_NB) == 0 && is_still_named(file, draft)) unlink(draft.c_str());
}

/// Takes the first of `PATH.0.part`, `PATH.1.part` and so on that no other writer has, so none pile up.
Draft start_draft(const std::string& path) {
  constexpr int kMostWriters = 256;
  for (int number = 0; number < kMostWriters; ++number) {
    std::string draft = concat(path, ".", number, ".part");
    remove_if_abandoned(draft);
    Descriptor file(draft, O_WRONLY | O_CREAT | O_EXCL);
    if (file < 0 && errno != EEXIST) check_write(path, errno);
    // Until it is locked, another writer may take it for abandoned. Some file systems have no locks.
    if (file >= 0 && (flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        is_still_named(file, draft)) {
      return {std::move(draft), std::move(file)};
    }
  }
  fail("cannot write ", path, ": ", kMostWriters, " others are writing it");
}

}  // namespace

void read_file(const std::string& path, const std::function<std::byte*(size_t)>& allocate, Links links) {
  // The size is that of the open file, since another may take its name at any time.
  const Descriptor file =
      links == Links::Refused ? open_without_links(path, O_RDONLY) : Descriptor(path, O_RDONLY);
  struct stat status {};
  if (file < 0 || fstat(file, &status) != 0) fail("cannot open ", path, ": ", g_strerror(errno));
  if (!S_ISREG(status.st_mode)) fail("cannot read ", path, ": it is not a regular file");

  std::byte* bytes = nullptr;
  try {
    bytes = allocate(status.st_size);
  } catch (const std::bad_alloc&) {
    fail("cannot read ", path, ": out of memory for its ", status.st_size, " bytes");
  }
  for (off_t done = 0; done < status.st_size;) {
    const ssize_t count = read(file, bytes + done, status.st_size - done);
    if (count == 0) fail("cannot read ", path, ": it shrank while open");
    if (count < 0 && errno != EINTR) fail("cannot read ", path, ": ", g_strerror(errno));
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
  if (is_stream(path)) {
    const Descriptor stream(path, O_WRONLY | O_APPEND);
    check_write(path, stream < 0 ? errno : write_all(stream, content));
    return;
  }
  g_autofree char* folder = g_path_get_dirname(path.c_str());
  if (g_mkdir_with_parents(folder, 0755) != 0) fail("cannot create ", folder, ": ", g_strerror(errno));

  const Draft draft = start_draft(path);
  int error = write_all(draft.file, content);
  // Without the sync, a power cut could leave the new name on an empty file.
  if (error == 0 && fsync(draft.file) != 0 && errno != EINVAL) error = errno;
  if (error == 0 && std::rename(draft.path.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) unlink(draft.path.c_str());
  check_write(path, error);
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
