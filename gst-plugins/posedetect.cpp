#include "gst-plugins/elements.h"
#include "gst-plugins/inference/cascade_element.h"
#include "gst-plugins/inference/frame_reader.h"
#include "gst-plugins/inference/pose_publisher.h"
#include "gst-plugins/memory/format_converter.h"

namespace sinew::gst {
namespace {

const auto kModel = text_property("model",
                                  "auto, a name from `sinew fetch --list`, an ONNX or TFLite file, a "
                                  "MediaPipe .task bundle, or FINDER,LANDMARKS",
                                  "auto");

const auto kParts = text_property("parts",
                                  "What to find beside each body, comma-separated: hands, face, another part "
                                  "from `sinew fetch --list`, or a MediaPipe .task bundle");

/// Does the work of `tensorconvert ! infer ! poseparse` for all the stages of a pose model.
class PoseDetect final : public CascadeElement {
 public:
  explicit PoseDetect(GstElement* shell) : CascadeElement(shell, kModel) {
    GST_PAD_SET_PROXY_ALLOCATION(sink_pad());
  }

  static void add_signals(GstElementClass* shell_class) {
    CascadeElement::add_signals(shell_class);
    PosePublisher::add_signals(shell_class);
  }

 private:
  void start() override {
    reader_.emplace(*this);
    has_heard_needs_ = false;
    CascadeElement::start();
  }

  void stop() override {
    CascadeElement::stop();
    reader_.reset();
    converter_.reset();
  }

  void check_properties() const override { cascade()->check(input_settings(*this)); }

  void adjust(Cascade::Settings& settings) const override {
    settings.naming = get(kRoiType).empty() ? Naming::PoseStages : Naming::LandmarksOnly;
    settings.model.parts = split_list(get(kParts));
    settings.needs = with_poses(std::move(settings.needs), *this, publisher_.tracker());
  }

  void restore(const ModelSettings& kept) override { set(kParts, join(kept.parts, ",")); }

  bool sink_event(Event event) override {
    if (GstCaps* caps = caps_in(event.get())) {
      converter_ = FormatConverter::for_caps(caps, src_pad());
      if (converter_) event.reset(gst_event_new_caps(converter_->caps()));
    }
    if (reader_) reader_->observe(event.get());
    return CascadeElement::sink_event(std::move(event));
  }

  bool sink_query(GstQuery* query) override {
    if (query->type == GST_QUERY_CAPS) return FormatConverter::answer_caps(query, src_pad());
    if (query->type != GST_QUERY_ALLOCATION) return CascadeElement::sink_query(query);
    // Frames that are converted go no further, so what downstream would allocate is of no use for them.
    if (converter_) return accept_any_strides(query);
    const bool answered = CascadeElement::sink_query(query);
    return (reader_ && reader_->propose_allocation(query)) || answered;
  }

  bool src_query(GstQuery* query) override {
    if (query->type == GST_QUERY_CAPS) return FormatConverter::answer_caps(query, sink_pad());
    return CascadeElement::src_query(query);
  }

  GstFlowReturn chain(Buffer buffer) override {
    if (!std::exchange(has_heard_needs_, true)) wait_for_needs(src_pad());
    if (converter_) buffer = converter_->convert(buffer.get());
    buffer = with_writable_metas(std::move(buffer), cascade()->counters().get());
    auto request = cascade()->submit(reader_.value().frame_of(buffer.get())).at(0).request;
    const GstFlowReturn flow = send({std::move(buffer), std::move(request)});
    if (cascade()->is_live()) reader_.value().start_waiting();
    return flow;
  }

  void attach_result(const Outgoing& outgoing, TensorMeta meta) override {
    GstBuffer* frame = outgoing.frame.get();
    if (meta.keep) attach(frame, meta, src_pad());
    publisher_.publish(frame, meta, outgoing.request->frame.geometry.stored, outgoing.orientation);
  }

  std::unique_ptr<FormatConverter> converter_;
  std::optional<FrameReader> reader_;
  PosePublisher publisher_{*this};
  bool has_heard_needs_ = false;
};

}  // namespace

const ElementSpec& posedetect_spec() {
  static const ElementSpec spec{
      .name = "posedetect",
      .type_name = "SinewPoseDetect",
      .title = "Pose detector",
      .classification = "Filter/Analyzer/Video",
      .description = "Finds and tracks people's poses, with any pose model",
      .sink_caps = FormatConverter::sink_caps(),
      .src_caps = readable_caps(),
      .properties =
          joined({{&kModel, &kParts}, convert_properties(), infer_properties(), parse_properties()}),
      .hears_needs = true,
      .create = create_element<PoseDetect>,
      .extend_class = PoseDetect::add_signals};
  return spec;
}

}  // namespace sinew::gst
