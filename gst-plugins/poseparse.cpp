#include "gst-plugins/elements.h"
#include "gst-plugins/inference/pose_publisher.h"
#include "gst-plugins/inference/properties.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

/// Tells the cascade upstream how to decode and track, and puts the poses that come of it on the frames.
class PoseParse final : public Element {
 public:
  using Element::Element;

 private:
  void start() override { has_asked_again_ = false; }

  std::optional<Needs> needs() const override {
    return with_poses(downstream().merged(), *this, publisher_.tracker());
  }

  GstFlowReturn chain(Buffer frame) override {
    const TensorMeta* found = find<TensorMeta>(frame.get());
    if (!found) {
      fail(ErrorKind::Pipeline,
           "frames reach poseparse without tensors; put tensorconvert ! infer model=FILE before it, with no "
           "flip or crop between them");
    }
    const TensorMeta meta = *found;
    // A parser that joins a playing pipeline first sees a few results that were made without it.
    if (!meta.result.poses.contains(publisher_.tracker()) && !std::exchange(has_asked_again_, true) &&
        !say_needs()) {
      post_warning(Error("poseparse cannot reach its infer, so it finds nobody; put both in one pipeline",
                         ErrorKind::Pipeline));
    }
    frame = with_writable_metas(std::move(frame), meta.counters.get());
    if (!meta.keep) detach(frame.get(), find<TensorMeta>(frame.get()));
    publisher_.publish(frame.get(), meta, stream().format().stored_size(frame.get()), stream().orientation());
    return push(std::move(frame));
  }

  PosePublisher publisher_{*this};
  bool has_asked_again_ = false;
};

}  // namespace

const ElementSpec& poseparse_spec() {
  static const ElementSpec spec{
      .name = "poseparse",
      .type_name = "SinewPoseParse",
      .title = "Tensors to poses",
      .classification = "Filter/Analyzer/Video",
      .description = "Decodes, tracks and smooths the people that a pose model finds",
      .sink_caps = kAnyVideoCaps,
      .properties = parse_properties(),
      .hears_needs = true,
      .create = create_element<PoseParse>,
      .extend_class = PosePublisher::add_signals};
  return spec;
}

}  // namespace sinew::gst
