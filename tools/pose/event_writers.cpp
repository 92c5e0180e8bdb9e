#include <iostream>

#include "backends/events.h"
#include "core/base/error.h"
#include "tools/pose/result_file.h"
#include "tools/pose/writer.h"

namespace sinew::tools {
namespace {

class EventFile final : public Writer {
 public:
  explicit EventFile(const WriterSetup& setup)
      : file_(setup.path, OutputKind::Events, setup.paths), names_inputs_(setup.names_inputs) {}

 private:
  void on_open(bool is_live) override { file_.open(is_live); }

  void on_findings(const FrameRecord& frame, const Findings& findings) override {
    std::string text;
    for (const RuleEvent& event : findings.events)
      text += event_json_line(event, label_of(frame, names_inputs_));
    file_.append(text);
  }

  void on_finish(bool is_whole) override { file_.finish(is_whole); }

  ResultFile file_;
  bool names_inputs_;
};

class EventPublisher final : public Writer {
 public:
  explicit EventPublisher(const WriterSetup& setup)
      : broker_(open_event_target(
            setup.path,
            {.warn = [](const std::string& text) { std::cerr << concat("sinew: ", text, "\n"); }})),
        names_inputs_(setup.names_inputs) {}

 private:
  void on_open(bool is_live) override { broker_->begin(is_live); }

  void on_findings(const FrameRecord& frame, const Findings& findings) override {
    broker_->write(label_of(frame, names_inputs_), findings.events, findings.status);
  }

  void on_finish(bool /*is_whole*/) override { broker_->flush(); }

  std::unique_ptr<EventTarget> broker_;
  bool names_inputs_;
};

}  // namespace

std::unique_ptr<Writer> make_event_file(const WriterSetup& setup) {
  return std::make_unique<EventFile>(setup);
}

std::unique_ptr<Writer> make_event_publisher(const WriterSetup& setup) {
  return std::make_unique<EventPublisher>(setup);
}

}  // namespace sinew::tools
