#include <algorithm>
#include <cmath>
#include <utility>

#include "core/motion/angles.h"
#include "core/motion/annotations.h"
#include "core/motion/privacy.h"
#include "core/pose/drawing.h"
#include "gst-plugins/base/tags.h"
#include "gst-plugins/element/frame_labeller.h"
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
const auto kDrawSkeleton = flag_property("draw-skeleton", "Draw each person's joints and bones", true);
const auto kDrawAngles = flag_property("draw-angles", "Draw angles, as they are in the picture", false);
const auto kDrawnAngles = text_property(
    "angles", "The angles that draw-angles draws, comma-separated (empty = elbows, hips and knees)");
const auto kDrawRules =
    flag_property("draw-rules", "Draw the zones, lines and counts of a poseevents upstream", true);
const auto kPrivacy = choice_property<Privacy>("privacy", "What to hide", "SinewPrivacy",
                                               {{Privacy::None, "none", "Nothing"},
                                                {Privacy::Heads, "heads", "Each person's head"},
                                                {Privacy::People, "people", "Each whole person"},
                                                {Privacy::Background, "background", "All but the people"},
                                                {Privacy::All, "all", "The whole picture"}});
const auto kPrivacyStyle = choice_property<PrivacyStyle>(
    "privacy-style", "How to hide it", "SinewPrivacyStyle",
    {{PrivacyStyle::Blur, "blur", "Blur it"}, {PrivacyStyle::Mask, "mask", "Paint over it"}});

class PoseOverlay final : public Element {
 public:
  using Element::Element;

 private:
  void start() override { check_properties(); }

  void check_properties() const override {
    const std::vector<std::string> known = standard_angle_names();
    for (const std::string& name : split_list(get(kDrawnAngles))) {
      if (std::ranges::find(known, name) == known.end())
        fail(ErrorKind::Settings, "angles: '", name, "' is not one of ", join(known));
    }
  }

  void stop() override {
    labeller_.reset();
    privacy_ = {};
    memory_.reset();
    list_ = {};
    warned_ = false;
  }

  std::optional<Needs> needs() const override {
    const Privacy privacy = get(kPrivacy);
    return Needs{.outputs = {.masks = get(kDrawMask)},
                 .searches_always = privacy == Privacy::Heads || privacy == Privacy::People};
  }

  bool sink_event(Event event) override {
    if (const GstCaps* caps = caps_in(event.get())) memory_ = FrameMemory::for_caps(shell(), caps);
    if (get(kPrivacy) != Privacy::None) event = without_tags(std::move(event), may_hold_picture);
    return Element::sink_event(std::move(event));
  }

  GstFlowReturn chain(Buffer frame) override {
    const PoseMeta* meta = find<PoseMeta>(frame.get());
    if (!meta) complain_of_missing_poses(frame.get());
    const FrameLabel label = labeller_.label(frame.get());
    list_.tints.clear();
    list_.strokes.clear();
    if (meta) draw(*meta->poses, frame.get(), geometry_of(label));
    privacy_.add(get(kPrivacy), get(kPrivacyStyle), meta ? meta->poses.get() : nullptr, label.size, label.pts,
                 list_);
    if (list_.empty()) return push(std::move(frame));
    const std::shared_ptr<FrameCounters> counters = meta ? meta->counters : std::make_shared<FrameCounters>();
    return push(memory_->paint(std::move(frame), list_, *counters));
  }

  void draw(const PoseSet& poses, GstBuffer* frame, const FrameGeometry& geometry) {
    const DrawStyle style{
        .min_keypoint_score = get(kDrawSkeleton) ? static_cast<float>(get(kMinJointScore)) : INFINITY,
        .line_width = static_cast<float>(get(kLineWidth)),
        .boxes = get(kDrawBox),
        .masks = get(kDrawMask)};
    draw_poses(poses, style, geometry.stored, list_);
    if (get(kDrawAngles)) draw_angles(poses, split_list(get(kDrawnAngles)), geometry, list_);
    if (!get(kDrawRules)) return;
    for (const RulesMeta* meta : find_all<RulesMeta>(frame))
      draw_rules(meta->rules, meta->to_frame, poses, geometry, list_);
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
  FrameLabeller labeller_{*this};
  PrivacyFilter privacy_;
  DrawList list_;
  bool warned_ = false;
};

}  // namespace

const ElementSpec& poseoverlay_spec() {
  static const ElementSpec spec{
      .name = "poseoverlay",
      .type_name = "SinewPoseOverlay",
      .title = "Pose overlay",
      .classification = "Filter/Effect/Video",
      .description = "Draws poses on frames and hides people, in the frames' own format and memory",
      .sink_caps = paintable_caps(),
      .properties = {&kDrawMask, &kDrawBox, &kLineWidth, &kMinJointScore, &kDrawSkeleton, &kDrawAngles,
                     &kDrawnAngles, &kDrawRules, &kPrivacy, &kPrivacyStyle},
      .create = create_element<PoseOverlay>};
  return spec;
}

}  // namespace sinew::gst
