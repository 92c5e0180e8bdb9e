#include "gst-plugins/elements.h"
#include "gst-plugins/inference/frame_reader.h"
#include "gst-plugins/inference/properties.h"

namespace sinew::gst {
namespace {

bool is_being_stopped(GstElement* element) {
  Object<GstObject> bin(gst_element_get_parent(element));
  for (; bin; bin.reset(gst_object_get_parent(bin.get()))) {
    GST_OBJECT_LOCK(bin.get());
    const GstState target = GST_STATE_TARGET(bin.get());
    GST_OBJECT_UNLOCK(bin.get());
    if (target <= GST_STATE_READY) return true;
  }
  return false;
}

/// Submits each frame to the cascade of every `infer` that it feeds. There are several only behind a tee.
class TensorConvert final : public Element {
 public:
  using Element::Element;

 private:
  void start() override {
    reader_.emplace(*this);
    has_had_cascades_ = false;
  }

  void stop() override { reader_.reset(); }

  void check_properties() const override {
    const InputSettings input = input_settings(*this);
    for (const NextCascade& next : downstream().merged().cascades) next.cascade->check(input);
  }

  /// A finder upstream submits frames to these cascades itself, so it is told how this element would.
  std::optional<Needs> needs() const override {
    Needs needs = downstream().merged();
    for (NextCascade& next : needs.cascades)
      next.input = get(kRoiType).empty() ? std::optional(input_settings(*this)) : std::nullopt;
    return needs;
  }

  bool sink_event(Event event) override {
    if (reader_) reader_->observe(event.get());
    return Element::sink_event(std::move(event));
  }

  bool sink_query(GstQuery* query) override {
    const bool answered = Element::sink_query(query);
    return (query->type == GST_QUERY_ALLOCATION && reader_ && reader_->propose_allocation(query)) || answered;
  }

  GstFlowReturn chain(Buffer buffer) override {
    if (!has_had_cascades_) wait_for_needs(src_pad());
    const std::vector<NextCascade> cascades = downstream().merged().cascades;
    has_had_cascades_ |= !cascades.empty();
    buffer = with_writable_metas(std::move(buffer),
                                 cascades.empty() ? nullptr : cascades.front().cascade->counters().get());
    const Frame frame = reader_.value().frame_of(buffer.get());

    InputMeta meta;
    bool is_live = false;
    for (const auto& [cascade, input] : cascades) {
      // A finder, or the converter of another image input, may have submitted this frame already.
      if (const std::shared_ptr<Request> request = find_request(buffer.get(), *cascade).first) {
        cascade->feed(request, frame);
      } else {
        std::ranges::move(cascade->submit(frame), std::back_inserter(meta.submissions));
      }
      is_live |= cascade->is_live();
    }
    attach(buffer.get(), std::move(meta), src_pad());
    const GstFlowReturn flow = push(std::move(buffer));
    if (is_live) reader_.value().start_waiting();
    // A flush or a stop downstream hides an `infer` as well as its absence does.
    if (flow == GST_FLOW_OK && !has_had_cascades_ && !is_being_stopped(shell()))
      fail(ErrorKind::Pipeline, "nothing uses the tensors from tensorconvert; put infer model=FILE after it");
    return flow;
  }

  std::optional<FrameReader> reader_;
  /// The last `infer` may leave a tee, only for another to come.
  bool has_had_cascades_ = false;
};

}  // namespace

const ElementSpec& tensorconvert_spec() {
  static const ElementSpec spec{
      .name = "tensorconvert",
      .type_name = "SinewTensorConvert",
      .title = "Video to tensor",
      .classification = "Filter/Converter/Video",
      .description = "Writes a model's input from each frame that infer can take, in one pass",
      .sink_caps = readable_caps(),
      .properties = convert_properties(),
      .hears_needs = true,
      .create = create_element<TensorConvert>};
  return spec;
}

}  // namespace sinew::gst
