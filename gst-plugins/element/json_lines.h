#pragma once

#include "core/pose/pose_json.h"
#include "gst-plugins/element/element.h"

namespace sinew::gst {

/// An element that takes video and gives one line of JSON for each frame.
class JsonLines : public Element {
 public:
  using Element::Element;

  static constexpr const char* kCaps = "application/x-ndjson";
  static const Property<std::string> kStreamId;

 protected:
  virtual std::string line_for(GstBuffer* frame, const FrameLabel& label) = 0;

  void stop() override { live_.reset(); }
  bool sink_event(Event event) override;
  bool sink_query(GstQuery* query) override;

 private:
  GstFlowReturn chain(Buffer frame) override;
  std::chrono::system_clock::time_point capture_time(GstBuffer* frame) const;

  std::optional<bool> live_;
};

}  // namespace sinew::gst
