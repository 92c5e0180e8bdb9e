#include "gst-plugins/elements.h"
#include "gst-plugins/inference/cascade_element.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

const auto kModel = text_property("model", "An ONNX or TFLite file, or a name from `sinew fetch --list`");

/// Owns a cascade of one stage. Its converter submits the frames, and its parsers say how to track.
class Infer final : public CascadeElement {
 public:
  explicit Infer(GstElement* shell) : CascadeElement(shell, kModel) {}

 private:
  std::optional<Needs> needs() const override {
    // Masks belong to poses, which may come from a model further upstream.
    const Outputs wanted = downstream().merged().outputs;
    return Needs{.outputs = {.masks = wanted.masks && !wanted.poses}, .cascades = {{cascade()}}};
  }

  GstFlowReturn chain(Buffer frame) override {
    frame = with_writable_metas(std::move(frame), cascade()->counters().get());
    const std::vector<const InputMeta*> metas = find_all<InputMeta>(frame.get());
    if (metas.empty()) {
      fail(ErrorKind::Pipeline,
           "frames reach infer without an input tensor; put tensorconvert right before it");
    }
    auto [request, to_frame] = find_request(frame.get(), *cascade());

    // Only the requests that this model, as a finder, has made of the next chain travel on.
    const std::vector<NextCascade> later = downstream().merged().cascades;
    for (const InputMeta* meta : metas) {
      InputMeta rest = *meta;
      detach(frame.get(), meta);
      std::erase_if(rest.submissions, [&](const Cascade::Submission& each) {
        return std::ranges::none_of(later,
                                    [&](const auto& next) { return next.cascade.get() == each.cascade; });
      });
      if (!rest.submissions.empty()) attach(frame.get(), std::move(rest), src_pad());
    }
    return send({std::move(frame), std::move(request), to_frame});
  }

  void attach_result(const Outgoing& outgoing, TensorMeta meta) override {
    attach(outgoing.frame.get(), std::move(meta), src_pad());
  }
};

}  // namespace

const ElementSpec& infer_spec() {
  static const ElementSpec spec{
      .name = "infer",
      .type_name = "SinewInfer",
      .title = "Neural-network inference",
      .classification = "Filter/Analyzer/Video",
      .description = "Runs the needed part of an ONNX or TFLite model on the tensors from tensorconvert",
      .sink_caps = kAnyVideoCaps,
      .properties = joined({{&kModel}, infer_properties()}),
      .hears_needs = true,
      .create = create_element<Infer>,
      .extend_class = CascadeElement::add_signals};
  return spec;
}

}  // namespace sinew::gst
