#pragma once

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <tuple>
#include <utility>

namespace sinew::tools {

/// An open file, which is closed at the end of the scope. What gives false leaves the reason in errno.
class Descriptor {
 public:
  Descriptor() = default;
  ~Descriptor() { reset(-1); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  void reset(int number) {
    if (const int old = std::exchange(number_, number); old >= 0) close(old);
  }
  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  bool is_regular() const { return S_ISREG(status().st_mode); }
  off_t size() const { return status().st_size; }
  bool is_named(const std::string& path) const {
    struct stat named {};
    return stat(path.c_str(), &named) == 0 && named.st_dev == status().st_dev &&
           named.st_ino == status().st_ino;
  }

  /// False only if another process has it, and not on a file system without locks.
  bool try_lock() const { return flock(number_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }
  /// Waits until what was written would outlast a power cut. Some file systems only now say they are full.
  bool sync() const { return !is_regular() || fsync(number_) == 0 || errno == EINVAL; }

  /// A private file must not become public by being replaced, nor by way of its draft.
  void take_permissions_of(const std::string& earlier, mode_t beyond = 0) const {
    struct stat status {};
    if (stat(earlier.c_str(), &status) != 0) return;
    // Only root may give a file away, and some file systems have no owners or modes.
    if (fchown(number_, status.st_uid, status.st_gid) != 0) std::ignore = fchown(number_, -1, status.st_gid);
    fchmod(number_, (status.st_mode & ACCESSPERMS) | beyond);
  }

  /// Writes all of the text or, to a regular file, none: half a row of CSV would read as other numbers.
  bool append(std::string_view text) const {
    for (size_t done = 0; done < text.size();) {
      const ssize_t count = write(number_, text.data() + done, text.size() - done);
      if (count >= 0) {
        done += count;
      } else if (const int reason = errno; reason != EINTR) {
        if (is_regular() && lseek(number_, 0, SEEK_CUR) == size())
          std::ignore = ftruncate(number_, lseek(number_, -static_cast<off_t>(done), SEEK_CUR));
        errno = reason;
        return false;
      }
    }
    return true;
  }

 private:
  struct stat status() const {
    struct stat status {};
    fstat(number_, &status);
    return status;
  }

  int number_ = -1;
};

}  // namespace sinew::tools
