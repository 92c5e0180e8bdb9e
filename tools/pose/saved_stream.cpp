#include "tools/pose/saved_stream.h"

#include <glib.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/motion/angles.h"
#include "tools/pose/paths.h"

namespace sinew::tools {
namespace {

constexpr size_t kBytesThatTellAFormat = 4096;
/// Past so many, the rest is unlikely to be poses.
constexpr int kMostDamagedLines = 100;

bool is_regular(const std::string& path) { return g_file_test(path.c_str(), G_FILE_TEST_IS_REGULAR); }

bool is_utf16(std::string_view text) { return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"); }

/// Enough of a text's start to tell its format, whether it is UTF-8 or UTF-16.
std::string first_letters(const std::string& path) {
  std::string start = read_part(path, 0, kBytesThatTellAFormat);
  if (is_utf16(start)) std::erase_if(start, [](char byte) { return byte == 0 || !g_ascii_isprint(byte); });
  return std::string(trim_start(start));
}

bool is_other_format(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == "csv" || extension == "trc" || extension == "bvh";
}

}  // namespace

/// A file is mapped, since a camera's may be larger than the memory.
class SavedText {
 public:
  explicit SavedText(const std::string& path) {
    if (!g_file_test(path.c_str(), G_FILE_TEST_EXISTS)) fail(ErrorKind::NotFound, "there is no such file");
    if (!is_regular(path)) fail(ErrorKind::Unreadable, "it is no regular file, which saved poses must be");
    g_autoptr(GError) error = nullptr;
    file_.reset(g_mapped_file_new(path.c_str(), false, &error));
    if (!file_) fail(ErrorKind::Unreadable, error->message);
    view_ = {g_mapped_file_get_contents(file_.get()), g_mapped_file_get_length(file_.get())};
    if (is_utf16(view_)) view_ = decoded_ = decode_text(std::string(view_), path);
  }

  std::string_view view() const { return view_; }

 private:
  std::unique_ptr<GMappedFile, decltype(&g_mapped_file_unref)> file_{nullptr, g_mapped_file_unref};
  std::string decoded_;
  std::string_view view_;
};

namespace {

/// Sorts a file's lines into streams, and learns what their poses consist of.
class Scan {
 public:
  explicit Scan(const std::string& path) : path_(path), text_(std::make_shared<SavedText>(path)) {
    const std::string_view text = text_->view();
    size_t number = 1;
    for (size_t start = 0; start < text.size() && damaged_lines_ < kMostDamagedLines; ++number) {
      const size_t end = std::min(text.find('\n', start), text.size());
      try {
        if (!trim(text.substr(start, end - start)).empty()) add({start, end - start});
      } catch (const Error& error) {
        note_damage(number, error.what(), end == text.size());
      }
      start = end + 1;
    }
    if (streams_.empty()) fail("it is empty");
  }

  std::vector<SavedStream> streams() && {
    // As a model gives them: the hands, then the face.
    std::ranges::sort(parts_, {},
                      [](const PoseLayout::Part& part) { return std::pair(part.name == "face", part.name); });
    for (SavedStream& stream : streams_) {
      stream.is_one_of_several = streams_.size() > 1;
      if (stream.is_one_of_several) stream.text = text_;
      if (stream.layout.skeleton) {
        stream.layout = {skeletons_.at(stream.layout.skeleton->name), parts_};
      } else {
        stream.lines.clear();
        stream.damage = "it has no frame that a model has seen";
      }
    }
    return std::move(streams_);
  }

 private:
  void add(SavedStream::Line line) {
    const auto [label, set] = parse_pose_json_line(text_->view().substr(line.offset, line.size));
    if (set.skeleton) note_skeleton(set);
    for (const Pose& pose : set.poses) {
      for (const Part& part : pose.parts) note_part(part);
    }
    const auto [place, is_new] = places_.try_emplace(label.stream, streams_.size());
    if (is_new) streams_.push_back({path_, label.stream});
    SavedStream& stream = streams_[current_ = place->second];
    std::shared_ptr<const Skeleton>& skeleton = stream.layout.skeleton;
    if (skeleton && set.skeleton && skeleton->name != set.skeleton->name)
      fail("the skeleton changes from ", printable(skeleton->name), " to ", printable(set.skeleton->name));
    if (set.skeleton) skeleton = set.skeleton;
    stream.is_from_camera |= label.time.has_value();
    stream.lines.push_back(line);
  }

  /// Only a line with someone in it tells how many joints there are, and whether they have depth.
  void note_skeleton(const PoseSet& set) {
    auto& known = skeletons_.try_emplace(set.skeleton->name, set.skeleton).first->second;
    if (set.poses.empty()) return;
    if (seen_.insert(set.skeleton->name).second) known = set.skeleton;
    if (known->joints.size() != set.skeleton->joints.size() || known->is_3d != set.skeleton->is_3d)
      fail("its poses do not have the same joints as those before");
  }

  void note_part(const Part& part) {
    const auto known = std::ranges::find(parts_, part.name, &PoseLayout::Part::name);
    if (known == parts_.end()) return parts_.push_back({part.name, part.skeleton});
    if (known->skeleton->joints.size() != part.keypoints.size())
      fail(printable(part.name), " does not have as many keypoints as before");
  }

  void note_damage(size_t number, const std::string& reason, bool lacks_its_end) {
    const std::string damage = concat("line ", number, ": ", reason);
    if (streams_.empty())
      fail(damage, ". Sinew reads back only its own JSON lines, which have one frame on each line");
    SavedStream& stream = streams_[current_];
    // A camera's file has no whole. It ends like this while it is written, and after a power cut.
    if (lacks_its_end && stream.is_from_camera) {
      std::cerr << concat("sinew: ", path_, ": passing over the last line, which lacks its end\n");
    } else if (++damaged_lines_; stream.damage.empty()) {
      stream.damage = damage;
    }
  }

  std::string path_;
  std::shared_ptr<const SavedText> text_;
  std::vector<SavedStream> streams_;
  /// Where each stream is in `streams_`, by its name, and where the newest line's is.
  std::map<std::string, size_t> places_;
  size_t current_ = 0;
  std::map<std::string, std::shared_ptr<const Skeleton>> skeletons_;
  /// The skeletons of which a pose has been read.
  std::set<std::string> seen_;
  std::vector<PoseLayout::Part> parts_;
  int damaged_lines_ = 0;
};

}  // namespace

bool is_meant_as_pose_file(const std::string& path) {
  const std::string extension = extension_of(path);
  return extension == "jsonl" || extension == "ndjson" || extension == "json" || is_other_format(path) ||
         (is_regular(path) && first_letters(path).starts_with("{\""));
}

bool is_finished_pose_file(const std::string& path) {
  const std::string start = first_letters(path);
  return start.starts_with('{') && start.find("\"source_pts\"") != std::string::npos &&
         !path.ends_with(".part") && path.find(".partial", path.rfind('/')) == std::string::npos;
}

std::vector<SavedStream> scan_pose_file(const std::string& path) {
  try {
    if (is_other_format(path)) fail("Sinew reads back only JSON lines, as `--poses NAME.jsonl` writes them");
    return Scan(path).streams();
  } catch (const Error& error) {
    return {{.path = path, .damage = error.what()}};
  }
}

SavedReader::SavedReader(const SavedStream& stream)
    : stream_(stream), text_(stream.text ? stream.text : std::make_shared<SavedText>(stream.path)) {}

PoseRecord SavedReader::read(size_t index) const {
  const auto [offset, size] = stream_.lines[index];
  const std::string_view text = text_->view();
  PoseRecord record = parse_pose_json_line(text.substr(std::min(offset, text.size()), size));
  if (!record.set.poses.empty() &&
      record.set.skeleton->joints.size() != stream_.layout.skeleton->joints.size())
    fail("it has changed while it was read");
  if (!record.frame.orientation) return record;
  const FrameGeometry geometry = geometry_of(record.frame);
  transform(record.set, geometry.upright_to_stored().inverse());
  const Rect upright = geometry.upright_bounds();
  record.frame.size = {static_cast<int>(upright.width), static_cast<int>(upright.height)};
  record.frame.orientation.reset();
  record.frame.crop.reset();
  record.frame.pixel_aspect = 1;
  return record;
}

}  // namespace sinew::tools
