#include "gst-plugins/elements.h"
#include "gst-plugins/inference/foreign_parser.h"
#include "gst-plugins/inference/pose_publisher.h"
#include "gst-plugins/inference/properties.h"
#include "gst-plugins/interop/tensors.h"
#include "gst-plugins/links/neighbours.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

const auto kForeignModel = text_property(
    "model", "After another inference element than infer: the model that it runs (default: its model-file)");

/// Tells the cascade upstream how to decode and track, and puts the poses that come of it on the frames.
class PoseParse final : public Element {
 public:
  using Element::Element;

 private:
  void start() override { has_asked_again_ = false; }
  void stop() override { foreign_.reset(); }

  bool sink_event(Event event) override {
    if (starts_afresh(event.get())) foreign_.reset();
    return Element::sink_event(std::move(event));
  }

  std::optional<Needs> needs() const override {
    return with_poses(downstream().merged(), *this, publisher_.tracker());
  }

  GstFlowReturn chain(Buffer frame) override {
    const TensorMeta* found = find<TensorMeta>(frame.get());
    if (!found && has_standard_tensors(frame.get())) {
      const TensorMeta meta{.result = parse_foreign(frame.get()), .counters = foreign_counters_};
      return publish(std::move(frame), meta);
    }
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
    return publish(std::move(frame), meta);
  }

  Result parse_foreign(GstBuffer* frame) {
    std::string model = get(kForeignModel);
    if (model.empty()) model = foreign_ ? foreign_->model() : model_file_upstream(sink_pad());
    if (model.empty())
      fail(ErrorKind::Settings,
           "the tensors on these frames are not from infer, so poseparse needs model=FILE");
    const Needs wanted = needs().value();
    if (wanted.mirrored) {
      fail(ErrorKind::Settings,
           "only tensorconvert can undo a mirror image; put videoflip before the inference, and leave "
           "mirrored off");
    }
    if (!foreign_ || foreign_->model() != model) foreign_ = std::make_unique<ForeignParser>(model);
    return foreign_->parse(frame, stream(), publisher_.tracker(), wanted.trackers.at(publisher_.tracker()));
  }

  GstFlowReturn publish(Buffer frame, const TensorMeta& meta) {
    frame = with_writable_metas(std::move(frame), meta.counters.get());
    if (!meta.keep) detach(frame.get(), find<TensorMeta>(frame.get()));
    publisher_.publish(frame.get(), meta, stream().format().stored_size(frame.get()), stream().orientation());
    return push(std::move(frame));
  }

  PosePublisher publisher_{*this};
  bool has_asked_again_ = false;
  std::unique_ptr<ForeignParser> foreign_;
  const std::shared_ptr<FrameCounters> foreign_counters_ = std::make_shared<FrameCounters>();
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
      .properties = joined({{&kForeignModel}, parse_properties()}),
      .hears_needs = true,
      .create = create_element<PoseParse>,
      .extend_class = PosePublisher::add_signals};
  return spec;
}

}  // namespace sinew::gst
