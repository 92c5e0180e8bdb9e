#include <map>

#include "core/motion/formats/report.h"
#include "tools/pose/result_file.h"
#include "tools/pose/writer.h"

namespace sinew::tools {
namespace {

class ReportWriter final : public Writer {
 public:
  explicit ReportWriter(const WriterSetup& setup) : file_(setup.path, OutputKind::Report, setup.paths) {}

 private:
  void on_open(bool is_live) override { file_.open(is_live); }

  void on_frame(const FrameRecord& frame) override {
    if (frame.label.camera_lost) return;
    if (places_.try_emplace(frame.input, histories_.size()).second) histories_.emplace_back();
    histories_[places_.at(frame.input)].add(frame);
  }

  void on_findings(const FrameRecord& frame, const Findings& findings) override {
    if (const auto place = places_.find(frame.input); place != places_.end())
      histories_[place->second].add(frame, findings.events, findings.status);
  }

  void on_finish(bool is_whole) override {
    if (!histories_.empty())
      file_.append(report_html(histories_, is_whole || file_.is_live(), file_.is_live()));
    file_.finish(is_whole);
  }

  ResultFile file_;
  /// In the order in which the inputs began, and where each input is among them.
  std::vector<History> histories_;
  std::map<std::string, size_t> places_;
};

}  // namespace

std::unique_ptr<Writer> make_report_writer(const WriterSetup& setup) {
  return std::make_unique<ReportWriter>(setup);
}

}  // namespace sinew::tools
