#include "core/pose/drawing.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

const auto kDrawMask =
    flag_property("draw-mask", "Tint each person. The model's mask head runs only while this is on", false);
const auto kDrawBox = flag_property("draw-box", "Draw a box round each person", false);
const auto kLineWidth =
    real_property("line-width", "In pixels (0 = follow each person's size)", {0, 1000, 0});
const auto kMinJointScore =
    real_property("min-joint-score", "Joints that score less are not drawn", {0, 1, 0.3});

class PoseOverlay final : public Element {
 public:
  using Element::Element;

 private:
  void stop() override {
    memory_.reset();
    list_ = {};
    warned_ = false;
  }

  std::optional<Needs> needs() const override { return Needs{{.masks = get(kDrawMask)}}; }

  bool sink_event(Event event) override {
    if (const GstCaps* caps = caps_in(event.get())) memory_ = FrameMemory::for_caps(shell(), caps);
    return Element::sink_event(std::move(event));
  }

  GstFlowReturn chain(Buffer frame) override {
    const PoseMeta* meta = find<PoseMeta>(frame.get());
    if (!meta) {
      complain_of_missing_poses(frame.get());
      return push(std::move(frame));
    }
    const DrawStyle style{.min_keypoint_score = static_cast<float>(get(kMinJointScore)),
                          .line_width = static_cast<float>(get(kLineWidth)),
                          .boxes = get(kDrawBox),
                          .masks = get(kDrawMask)};
    draw_poses(*meta->poses, style, stream().format().stored_size(frame.get()), list_);
    if (list_.empty()) return push(std::move(frame));
    const std::shared_ptr<FrameCounters> counters = meta->counters;
    return push(memory_->paint(std::move(frame), list_, *counters));
  }

  void complain_of_missing_poses(GstBuffer* frame) {
    if (find<TensorMeta>(frame))
      fail(ErrorKind::Pipeline,
           "frames reach poseoverlay with tensors but no poses; put poseparse after infer");
    if (std::exchange(warned_, true)) return;
    post_warning(Error(
        "frames reach poseoverlay without poses, so nothing is drawn. Put posedetect or poseparse before it, "
        "and move any flip, crop or upload ahead of those",
        ErrorKind::Pipeline));
  }

  std::unique_ptr<FrameMemory> memory_;
  DrawList list_;
  bool warned_ = false;
};

}  // namespace

const ElementSpec& poseoverlay_spec() {
  static const ElementSpec spec{.name = "poseoverlay",
                                .type_name = "SinewPoseOverlay",
                                .title = "Pose overlay",
                                .classification = "Filter/Effect/Video",
                                .description = "Draws skeletons on frames, in their own format and memory",
                                .sink_caps = paintable_caps(),
                                .properties = {&kDrawMask, &kDrawBox, &kLineWidth, &kMinJointScore},
                                .create = create_element<PoseOverlay>};
  return spec;
}

}  // namespace sinew::gst
