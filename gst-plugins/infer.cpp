#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "core/describe/model_stages.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/inference/cascade_element.h"
#include "gst-plugins/inference/infer_caps.h"
#include "gst-plugins/inference/tensor_filter.h"
#include "gst-plugins/interop/decoders.h"
#include "gst-plugins/interop/nnstreamer.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

const auto kInferModel =
    text_property("model", "An ONNX or TFLite file, or a name from `sinew fetch --list`");

/// GStreamer's decoders cannot be told which part of the frame the model saw, or how it was turned.
void check_for_decoders(const Inference& inference) {
  const auto is_whole_frame = [&](const Crop& crop) {
    const Affine to_frame = inference.frame.geometry.upright_to_stored() * crop.tensor_to_upright;
    const auto [width, height] = inference.input_size;
    return std::ranges::all_of(
        std::array<Point, 2>{{{0, 1.0f * height}, {1.0f * width, 0}}}, [&](Point corner) {
          return std::hypot(to_frame(corner).x - corner.x, to_frame(corner).y - corner.y) < 0.5f;
        });
  };
  const std::vector<Crop>& crops = inference.selection.crops;
  if (crops.size() <= 1 && std::ranges::all_of(crops, is_whole_frame)) return;
  const auto [width, height] = inference.input_size;
  fail(ErrorKind::Pipeline,
       "the decoder after infer needs the model to see each frame whole, upright and at ", width, "x", height,
       ". Put videoflip and videoconvertscale before tensorconvert, and set no roi-type or tiles");
}

/// Owns a cascade of one stage. Its converter submits the frames, and its parsers say how to track.
class Infer final : public CascadeElement {
 public:
  explicit Infer(GstElement* shell) : CascadeElement(shell, kInferModel) {}

 private:
  void stop() override {
    CascadeElement::stop();
    const auto lock = lock_properties();
    labels_.clear();
    writer_.reset();
    tensor_caps_.reset();
    filter_.reset();
  }

  void adjust(Cascade::Settings& settings) const override {
    for (const auto& [name, label] : labels_) settings.needs.outputs.tensors.push_back(name);
    settings.needs.outputs.default_tensors |= writer_.has_value();
  }

  ModelSettings model_settings() const { return cascade_settings(*this, kInferModel).model; }
  LoadedModel load_model() const {
    return failing_as(ErrorKind::Model, [&] { return LoadedModel::load(find_model(get(kInferModel))); });
  }

  /// Empty for a model that does not load, which the cascade reports.
  std::optional<Size> input_size() const try {
    const LoadedModel model = load_model();
    if (model.description->image_inputs.empty()) return std::nullopt;
    const ImageInput& input = model.description->image_inputs.front();
    std::optional<Size> asked = Size();
    if (std::sscanf(model_settings().input_size.c_str(), "%5dx%5d", &asked->width, &asked->height) != 2)
      asked.reset();
    const bool is_fixed = input.fixed_size.width > 0 && input.fixed_size.height > 0;
    if (!asked && !is_fixed && !input.default_size && input.default_side == 0) return std::nullopt;
    return input.size_for({0, 0, 1, 1}, asked);
  } catch (const Error&) {
    return std::nullopt;
  }

  Caps next_caps() const { return Caps(gst_pad_peer_query_caps(src_pad(), nullptr)); }

  bool sink_query(GstQuery* query) override {
    if (query->type == GST_QUERY_CAPS)
      return answer_sink_caps(query, src_pad(), [this] { return input_size(); });
    if (query->type == GST_QUERY_ALLOCATION && writer_) return accept_any_strides(query);
    if (query->type != GST_QUERY_ACCEPT_CAPS) return CascadeElement::sink_query(query);
    GstCaps* caps = nullptr;
    gst_query_parse_accept_caps(query, &caps);
    if (!is_tensor_stream(caps) && consumer_with(next_caps().get()) == Consumer::Frames)
      return CascadeElement::sink_query(query);
    // Other caps leave than these, and what is wrong with either has a clearer message later.
    gst_query_set_accept_caps_result(
        query, gst_caps_can_intersect(caps, Caps(gst_pad_get_pad_template_caps(sink_pad())).get()));
    return true;
  }

  bool src_query(GstQuery* query) override {
    return query->type == GST_QUERY_CAPS ? answer_src_caps(query, sink_pad())
                                         : CascadeElement::src_query(query);
  }

  /// Gives the caps that go on. No frame is on its way out meanwhile.
  Caps negotiate(GstCaps* caps) {
    const Caps next = next_caps();
    const Consumer consumer = is_tensor_stream(caps) ? Consumer::TensorStream : consumer_with(next.get());
    DecoderAgreement agreement{Caps(gst_caps_ref(caps))};
    if (consumer == Consumer::Decoder) agreement = agree_with_decoders(caps, next.get(), load_model());

    const auto lock = lock_properties();
    const bool had_frames_only = labels_.empty() && !writer_;
    labels_ = std::move(agreement.labels);
    tensor_caps_.reset(is_tensor_stream(caps) ? gst_caps_ref(caps) : nullptr);
    if (consumer != Consumer::TensorStream) {
      writer_.reset();
    } else if (!writer_) {
      writer_.emplace(src_pad());
    }
    if (consumer != Consumer::Frames || !had_frames_only) configure();
    return std::move(agreement.caps);
  }

  bool push_event(Event event) override {
    if (GstCaps* caps = caps_in(event.get())) {
      if (const Caps agreed = negotiate(caps); agreed.get() != caps)
        event.reset(gst_event_new_caps(agreed.get()));
    }
    return writer_ ? writer_->send_event(std::move(event)) : CascadeElement::push_event(std::move(event));
  }

  GstFlowReturn push_frame(Buffer frame) override {
    if (!writer_) return push(std::move(frame));
    // A frame that was skipped has an earlier frame's result, which has been sent already.
    const std::shared_ptr<const Inference> inference = find<TensorMeta>(frame.get())->result.inference;
    const bool is_new = inference && std::exchange(sent_, inference).lock() != inference;
    return writer_->send(is_new ? inference->outputs : std::vector<NamedTensor>(), frame.get());
  }

  TensorLabels labels_of(const LoadedModel& model) const override {
    TensorLabels labels = labels_;
    labels.merge(CascadeElement::labels_of(model));
    return labels;
  }

  GstFlowReturn filter(Buffer tensors) {
    if (const ModelSettings settings = model_settings(); !filter_ || filter_->settings() != settings)
      filter_ = std::make_unique<TensorFilter>(settings);
    return writer_->send(filter_->run(tensors.get(), tensor_caps_.get()), tensors.get());
  }

  std::optional<Needs> needs() const override {
    // Masks belong to poses, which may come from a model further upstream.
    const Outputs wanted = downstream().merged().outputs;
    return Needs{.outputs = {.masks = wanted.masks && !wanted.poses}, .cascades = {{cascade()}}};
  }

  GstFlowReturn chain(Buffer frame) override {
    if (tensor_caps_) return filter(std::move(frame));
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
    if (!labels_.empty() && meta.result.inference) check_for_decoders(*meta.result.inference);
    attach(outgoing.frame.get(), std::move(meta), src_pad());
  }

  /// What the decoder after the element calls the tensors. Empty if there is none.
  TensorLabels labels_;
  /// Set while tensors leave in place of frames.
  std::optional<TensorStreamWriter> writer_;
  std::weak_ptr<const Inference> sent_;
  /// Set while tensors come in place of frames.
  Caps tensor_caps_;
  std::unique_ptr<TensorFilter> filter_;
};

}  // namespace

const ElementSpec& infer_spec() {
  static const ElementSpec spec{
      .name = "infer",
      .type_name = "SinewInfer",
      .title = "Neural-network inference",
      .classification = "Filter/Analyzer/Video",
      .description = "Runs the needed part of an ONNX or TFLite model on the tensors from tensorconvert",
      .sink_caps = concat(kAnyVideoCaps, "; ", kTensorStreamCaps),
      .properties = joined({{&kInferModel}, infer_properties()}),
      .hears_needs = true,
      .create = create_element<Infer>,
      .extend_class = CascadeElement::add_signals};
  return spec;
}

}  // namespace sinew::gst
