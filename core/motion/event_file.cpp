#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <mutex>
#include <utility>

#include "core/base/error.h"
#include "core/motion/event_target.h"

namespace sinew {
namespace {

bool holds_events(const std::string& path) {
  constexpr std::string_view kStart = R"({"event")";
  std::string start(kStart.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kStart;
}

class EventFile final : public EventTarget {
 public:
  EventFile(const std::string& path, bool force) : name_(path == "-" ? "standard output" : path) {
    struct stat status {};
    is_regular_ = path != "-" && (stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode));
    holds_other_data_ = is_regular_ && status.st_size > 0 && !holds_events(path);
    if (holds_other_data_ && !force)
      fail(ErrorKind::Settings, path, " holds something other than events, so it is not replaced");
    file_ = path == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file_ < 0) give_up(errno);
  }
  ~EventFile() override { close(file_); }

  void begin(bool is_live) override {
    const std::lock_guard lock(mutex_);
    if (std::exchange(has_begun_, true) || !is_regular_ || (is_live && !holds_other_data_)) return;
    if (ftruncate(file_, 0) != 0) give_up(errno);
  }

  void write(const FrameLabel& frame, std::span<const RuleEvent> events,
             std::span<const RuleStatus> /*status*/) override {
    std::string text;
    for (const RuleEvent& event : events) text += event_json_line(event, frame);
    const std::lock_guard lock(mutex_);
    for (size_t done = 0; done < text.size();) {
      const ssize_t written = ::write(file_, text.data() + done, text.size() - done);
      if (written >= 0) {
        done += written;
      } else if (const int reason = errno; reason != EINTR) {
        take_back(done);
        give_up(reason);
      }
    }
  }

 private:
  /// After a full disk, the file still ends with a whole line.
  void take_back(size_t bytes) const {
    if (is_regular_ && ftruncate(file_, lseek(file_, 0, SEEK_END) - static_cast<off_t>(bytes)) != 0)
      give_up(errno);
  }

  [[noreturn]] void give_up(int reason) const {
    fail("cannot write events to ", name_, ": ", g_strerror(reason));
  }

  std::string name_;
  bool is_regular_ = false;
  bool holds_other_data_ = false;
  int file_ = -1;
  std::mutex mutex_;
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<EventTarget> open_event_file(const std::string& path, const EventTargetOptions& options) {
  return std::make_unique<EventFile>(path, options.force);
}

}  // namespace sinew
