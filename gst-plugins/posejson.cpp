#include "gst-plugins/element/json_lines.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

class PoseJson final : public JsonLines {
 public:
  using JsonLines::JsonLines;

 private:
  std::string line_for(GstBuffer* frame, const FrameLabel& label) override {
    const PoseMeta* meta = find<PoseMeta>(frame);
    if (!meta) {
      fail(ErrorKind::Pipeline,
           "frames reach posejson without poses; put posedetect or poseparse before it, with no flip or crop "
           "between them");
    }
    return pose_json_line(label, *meta->poses);
  }
};

}  // namespace

const ElementSpec& posejson_spec() {
  static const ElementSpec spec{.name = "posejson",
                                .type_name = "SinewPoseJson",
                                .title = "Poses to JSON",
                                .classification = "Encoder/Metadata",
                                .description = "Writes the poses of each frame as one line of JSON",
                                .sink_caps = kAnyVideoCaps,
                                .src_caps = JsonLines::kCaps,
                                .properties = {&JsonLines::kStreamId},
                                .create = create_element<PoseJson>};
  return spec;
}

}  // namespace sinew::gst
