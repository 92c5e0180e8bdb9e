// The formats that are written frame by frame, into one file.

#include <algorithm>
#include <optional>
#include <set>

#include "core/base/error.h"
#include "core/motion/formats/coco.h"
#include "core/motion/formats/openpose.h"
#include "tools/pose/pose_csv.h"
#include "tools/pose/result_file.h"
#include "tools/pose/saved_stream.h"
#include "tools/pose/writer.h"

namespace sinew::tools {
namespace {

class TextWriter : public Writer {
 public:
  explicit TextWriter(const WriterSetup& setup) : file_(setup.path, OutputKind::Poses, setup.paths) {}

 protected:
  const ResultFile& file() const { return file_; }

 private:
  virtual std::string text_for(const FrameRecord& frame) = 0;
  virtual std::string ending() const { return ""; }

  void on_open(bool is_live) final { file_.open(is_live); }
  void on_frame(const FrameRecord& frame) final { file_.append(text_for(frame)); }
  void on_finish(bool is_whole) final {
    if (file_.is_used() && !file_.has_failed()) file_.append(ending());
    file_.finish(is_whole);
  }

  ResultFile file_;
};

class JsonLinesWriter final : public TextWriter {
 public:
  explicit JsonLinesWriter(const WriterSetup& setup) : TextWriter(setup), names_inputs_(setup.names_inputs) {}

 private:
  std::string text_for(const FrameRecord& frame) override {
    return pose_json_line(label_of(frame, names_inputs_), frame.set);
  }

  bool names_inputs_;
};

class CsvWriter final : public TextWriter {
 public:
  explicit CsvWriter(const WriterSetup& setup)
      : TextWriter(setup),
        has_angles_(setup.options.angles),
        has_saved_camera_(std::ranges::any_of(
            setup.inputs, [](const Input& input) { return input.saved && input.saved->is_from_camera; })) {
    const auto header_of = [&](const Input& input) {
      return PoseCsv(input.layout, has_angles_, false).header();
    };
    for (const Input& input : setup.inputs) {
      if (!input.layout.skeleton) continue;
      if (!first_) first_ = &input;
      if ((input.saved || first_->saved) && header_of(input) != header_of(*first_))
        fail(first_->name, " and ", input.name,
             " have different joints, so they do not fit one table. Give --poses a folder");
    }
  }

 private:
  std::string text_for(const FrameRecord& frame) override {
    std::string text;
    if (!csv_)
      text = csv_.emplace(first_->layout, has_angles_, file().is_live() || has_saved_camera_).header();
    // An empty room has no rows either, so the end of an outage needs one of its own.
    const bool is_lost = frame.label.camera_lost;
    if (is_lost ? lost_.insert(frame.input).second : lost_.erase(frame.input) > 0)
      text += csv_->event_row(frame, is_lost ? "camera_lost" : "camera_back");
    return text + csv_->rows(frame);
  }

  /// The others have the same columns.
  const Input* first_ = nullptr;
  bool has_angles_;
  bool has_saved_camera_;
  std::optional<PoseCsv> csv_;
  /// The inputs whose cameras are lost at present.
  std::set<std::string> lost_;
};

class CocoWriter final : public TextWriter {
 public:
  explicit CocoWriter(const WriterSetup& setup) : TextWriter(setup), results_(names_of(setup.inputs)) {}

 private:
  static std::vector<std::string> names_of(std::span<const Input> inputs) {
    std::vector<std::string> names;
    for (const Input& input : inputs) names.push_back(input.name);
    return names;
  }

  std::string text_for(const FrameRecord& frame) override { return results_.add(frame); }
  std::string ending() const override { return results_.end(); }

  CocoResults results_;
};

class OpenPoseLinesWriter final : public TextWriter {
 public:
  explicit OpenPoseLinesWriter(const WriterSetup& setup)
      : TextWriter(setup),
        names_inputs_(setup.names_inputs),
        has_parts_(std::ranges::any_of(setup.inputs,
                                       [](const Input& input) { return !input.layout.parts.empty(); })) {}

 private:
  std::string text_for(const FrameRecord& frame) override {
    if (frame.label.camera_lost) return "";
    return openpose_json(label_of(frame, names_inputs_), frame.set, has_parts_);
  }

  bool names_inputs_;
  bool has_parts_;
};

}  // namespace

std::unique_ptr<Writer> make_pose_writer(const WriterSetup& setup) {
  switch (setup.options.format) {
    case PoseFormat::Csv:
      return std::make_unique<CsvWriter>(setup);
    case PoseFormat::Coco:
      return std::make_unique<CocoWriter>(setup);
    case PoseFormat::OpenPose:
      return std::make_unique<OpenPoseLinesWriter>(setup);
    case PoseFormat::Trc:
    case PoseFormat::Bvh:
      return make_clip_writer(setup);
    case PoseFormat::JsonLines:
      break;
  }
  return std::make_unique<JsonLinesWriter>(setup);
}

}  // namespace sinew::tools
