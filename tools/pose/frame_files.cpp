// OpenPose's layout: a folder with a JSON file for each frame.

#include <fcntl.h>
#include <glib.h>

#include <cstdio>
#include <iostream>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/motion/formats/openpose.h"
#include "tools/pose/writer.h"

namespace sinew::tools {
namespace {

constexpr const char* kDraft = ".part";

bool exists(const std::string& path) { return g_file_test(path.c_str(), G_FILE_TEST_EXISTS); }

[[noreturn]] void cannot_write(const std::string& path) {
  fail("cannot write ", path, ": ", g_strerror(errno));
}

/// Whether the folder has a file of any frame under this stem. Whoever reads them may have removed the first.
bool has_frames(const std::string& stem) {
  g_autofree char* folder = g_path_get_dirname(stem.c_str());
  const std::string start = stem.substr(stem.rfind('/') + 1) + "_0";
  g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
  while (const char* name = entries ? g_dir_read_name(entries) : nullptr) {
    if (g_str_has_prefix(name, start.c_str())) return true;
  }
  return false;
}

/// Each frame is first written as a draft. A camera's takes its name at once. Those of a video all wait for
/// its end, so that an earlier result stays whole until then.
class FrameFiles final : public Writer {
 public:
  explicit FrameFiles(const WriterSetup& setup)
      : stem_(setup.path.substr(0, setup.path.rfind(file_ending(PoseFormat::OpenPose)))),
        has_parts_(!setup.inputs.front().layout.parts.empty()),
        paths_(setup.paths) {}

 private:
  std::string path_of(const std::string& stem, uint64_t frame) const {
    return openpose_file_name(stem, is_photo_ ? std::nullopt : std::optional(frame));
  }
  std::string draft_of(uint64_t frame) const { return path_of(stem_, frame) + kDraft; }

  void on_open(bool is_live) override {
    if (std::exchange(is_open_, true)) return;
    is_live_ = is_live;
    if (is_live) return take_unused_stem();
    // Whether the input is a photo shows only at its first frame.
    check_replaceable(stem_);
    paths_.check_replaceable(openpose_file_name(stem_, {}), OutputKind::Poses);
  }

  void take_unused_stem() {
    const std::string wanted = stem_;
    for (int number = 2;
         has_frames(stem_) || (stem_ != wanted && paths_.is_taken(openpose_file_name(stem_, {}))); ++number)
      stem_ = concat(wanted, "-", number);
    if (stem_ == wanted) return;
    paths_.claim(openpose_file_name(stem_, {}));
    say_it_is_kept(wanted + "_*", stem_ + "_*", OutputKind::Poses);
  }

  void on_frame(const FrameRecord& frame) override {
    if (frame.label.camera_lost) return;
    is_photo_ = frame.is_photo && !is_live_;
    const std::string path = path_of(stem_, count_);
    if (!is_live_ && !is_photo_) paths_.claim(path);

    Descriptor later;
    Descriptor& file = count_ == 0 ? first_ : later;
    file.reset(::open(draft_of(count_).c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file) cannot_write(path);
    if (!file.try_lock()) fail("cannot write ", path, ": another process is writing it");
    file.take_permissions_of(path);
    if (ftruncate(file.get(), 0) != 0 || !file.append(openpose_json(frame.label, frame.set, has_parts_))) {
      const int reason = errno;
      std::remove(draft_of(count_).c_str());
      errno = reason;
      cannot_write(path);
    }
    if (is_live_ && std::rename(draft_of(count_).c_str(), path.c_str()) != 0) cannot_write(path);
    ++count_;
  }

  void on_finish(bool is_whole) override {
    if (count_ == 0) return;
    // One wait for the whole disk is far quicker than one for each file.
    if (!(count_ == 1 ? first_.sync() : syncfs(first_.get()) == 0)) cannot_write(path_of(stem_, 0));
    const std::string stem = is_live_ || (is_whole && is_replaceable(stem_)) ? stem_ : partial_stem();
    if (!is_live_) rename_drafts(stem);
    std::cerr << concat(is_whole || is_live_ ? "  wrote " : "  kept the part that was done as ",
                        path_of(stem, 0), count_ > 1 ? concat(" and ", count_ - 1, " more") : "", "\n");
  }

  /// In a folder of its own, since readers take every file in a folder for a frame.
  std::string partial_stem() const {
    const std::string name = stem_.substr(stem_.rfind('/'));
    std::string stem = concat(stem_, ".partial", name);
    for (int number = 2; !is_replaceable(stem); ++number) stem = concat(stem_, ".partial-", number, name);
    return stem;
  }

  /// The frames that are about to be written, and those of an earlier result that was longer.
  std::vector<std::string> paths_in_the_way(const std::string& stem) const {
    std::vector<std::string> paths{path_of(stem, 0)};
    for (uint64_t frame = 1; !is_photo_ && (frame < count_ || exists(path_of(stem, frame))); ++frame)
      paths.push_back(path_of(stem, frame));
    return paths;
  }

  void check_replaceable(const std::string& stem) const {
    for (const std::string& path : paths_in_the_way(stem)) paths_.check_replaceable(path, OutputKind::Poses);
  }

  bool is_replaceable(const std::string& stem) const {
    try {
      check_replaceable(stem);
      return true;
    } catch (const Error& error) {
      std::cerr << concat("sinew: ", error.what(), "\n");
      return false;
    }
  }

  void rename_drafts(const std::string& stem) const {
    g_autofree char* folder = g_path_get_dirname(stem.c_str());
    if (g_mkdir_with_parents(folder, 0777) != 0) cannot_write(folder);
    uint64_t frame = 0;
    for (const std::string& path : paths_in_the_way(stem)) {
      const int status =
          frame < count_ ? std::rename(draft_of(frame).c_str(), path.c_str()) : unlink(path.c_str());
      if (status != 0) cannot_write(path);
      ++frame;
    }
  }

  /// What each path starts with, including its folder.
  std::string stem_;
  bool has_parts_;
  OutputPaths& paths_;
  /// The first frame stays open and locked, to keep out another process with the same output.
  Descriptor first_;
  uint64_t count_ = 0;
  bool is_open_ = false;
  bool is_live_ = false;
  bool is_photo_ = false;
};

}  // namespace

std::unique_ptr<Writer> make_frame_files(const WriterSetup& setup) {
  return std::make_unique<FrameFiles>(setup);
}

}  // namespace sinew::tools
