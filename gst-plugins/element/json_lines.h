#pragma once

#include "gst-plugins/element/frame_labeller.h"

namespace sinew::gst {

/// An element that takes video and gives one line of JSON for each frame.
class JsonLines : public Element {
 public:
  using Element::Element;

  static constexpr const char* kCaps = "application/x-ndjson";
  static const Property<std::string> kStreamId;

 protected:
  virtual std::string line_for(GstBuffer* frame, const FrameLabel& label) = 0;

  void stop() override { labeller_.reset(); }
  bool sink_event(Event event) override;
  bool sink_query(GstQuery* query) override;

 private:
  GstFlowReturn chain(Buffer frame) override;

  FrameLabeller labeller_{*this};
};

}  // namespace sinew::gst
