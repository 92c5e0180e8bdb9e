#include <algorithm>

#include "core/base/error.h"
#include "core/motion/formats/bvh.h"
#include "core/motion/formats/trc.h"
#include "tools/pose/result_file.h"
#include "tools/pose/writer.h"

namespace sinew::tools {
namespace {

/// These formats state their length first, so they are written when the input has ended.
class ClipWriter final : public Writer {
 public:
  explicit ClipWriter(const WriterSetup& setup)
      : input_(setup.inputs.front()),
        options_(setup.options),
        paths_(setup.paths),
        file_(setup.path, OutputKind::Poses, paths_) {
    if (setup.names_inputs)
      fail("a TRC or BVH file holds one person, so with several inputs --poses must name a folder");
  }

 private:
  void on_open(bool is_live) override { file_.open(is_live); }

  void on_frame(const FrameRecord& frame) override {
    recorder_.add(frame);
    has_frames_ |= !frame.label.camera_lost;
  }

  void on_finish(bool is_whole) override {
    const std::vector<int> people = recorder_.people();
    const int main = options_.person > 0 || people.empty() ? options_.person : people.front();
    if (std::ranges::count(people, main) == 0) {
      file_.finish(false);
      if (!has_frames_) return;
      fail(people.empty() ? "nobody was seen" : concat("there is no person ", main, ", only ", join(people)),
           ", so no poses are written");
    }
    if (!input_.layout.skeleton->is_3d) say_it_is_flat();
    write(main, file_, is_whole);
    if (options_.person > 0) return;
    if (people.size() > 1) write_others(people, is_whole);
    if (is_whole && !file_.is_live() && !is_stream(file_.path())) name_leftovers();
  }

  void write_others(const std::vector<int>& people, bool is_whole) const {
    const bool has_no_folder = is_stream(file_.path());
    input_.say(concat("that is person ", people.front(), ", who is seen longest of ", people.size(),
                      has_no_folder ? "; --person chooses another" : "; the others get files of their own"));
    if (has_no_folder) return;
    for (const int id : std::span(people).subspan(1)) {
      ResultFile file(paths_.claim_beside(file_.path(), concat("-person", id), OutputKind::Poses),
                      OutputKind::Poses, paths_);
      file.open(file_.is_live());
      write(id, file, is_whole);
    }
  }

  /// They are not removed, since the user may have asked for one by its name.
  void name_leftovers() const {
    for (const std::string& path : paths_.unclaimed_beside(file_.path(), "-person"))
      input_.say(concat(path, " was there before, and is no part of this result"));
  }

  void write(int id, ResultFile& file, bool is_whole) const {
    const Clip clip = recorder_.clip(id, options_.height);
    file.append((options_.format == PoseFormat::Trc ? trc_text : bvh_text)(clip, file.is_live()));
    file.finish(is_whole);
  }

  void say_it_is_flat() const {
    input_.say(concat(
        "the poses have no depth, so the markers lie in one plane",
        options_.height ? "" : concat(", scaled to a person of ", kUsualHeight, " m; --height sets that")));
  }

  const Input& input_;
  const PoseOptions& options_;
  OutputPaths& paths_;
  ResultFile file_;
  ClipRecorder recorder_;
  bool has_frames_ = false;
};

}  // namespace

std::unique_ptr<Writer> make_clip_writer(const WriterSetup& setup) {
  return std::make_unique<ClipWriter>(setup);
}

}  // namespace sinew::tools
