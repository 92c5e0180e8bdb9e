#include "gst-plugins/element/tensor_consumer.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

const auto kTensor = text_property("tensor", "The tensor to show (default: the first output)");
const auto kShownStd = text_property(
    "std",
    "Levels of 0 to 255 are value * std + mean: one number, or three (default: as for the model's input)");
const auto kShownMean =
    text_property("mean", "See std: one number, or three (default: as for the model's input)");

/// The tensor is upright, whichever way the frames lay.
Event without_orientation(Event event) {
  if (GST_EVENT_TYPE(event.get()) != GST_EVENT_TAG) return event;
  GstTagList* given = nullptr;
  gst_event_parse_tag(event.get(), &given);
  GstTagList* tags = gst_tag_list_copy(given);
  gst_tag_list_remove_tag(tags, GST_TAG_IMAGE_ORIENTATION);
  return Event(gst_event_new_tag(tags));
}

class TensorVideo final : public Element {
 public:
  using Element::Element;

 private:
  void stop() override {
    memory_.reset();
    feature_ = nullptr;
    shown_.reset();
    holds_events_ = true;
  }

  void check_properties() const override {
    levels_for({}, false);
    if (const std::string name = get(kTensor); !name.empty()) consumer_.check({name});
  }

  std::optional<Needs> needs() const override {
    return Needs{{.pictures = {{get(kTensor), feature_ != nullptr}}}};
  }

  bool sink_event(Event event) override {
    const GstCaps* caps = caps_in(event.get());
    if (caps) {
      feature_ = device_feature_of(caps);
      memory_.reset();
      say_needs();
    }
    // Only the first result tells the caps, and what must follow the caps waits on the sink pad until then.
    if (caps || (follows_caps(event.get()) && holds_events_)) return true;
    return Element::sink_event(without_orientation(std::move(event)));
  }

  static bool follows_caps(const GstEvent* event) {
    return GST_EVENT_IS_STICKY(event) && event->type > GST_EVENT_CAPS && event->type != GST_EVENT_EOS;
  }

  bool sink_query(GstQuery* query) override {
    return query->type == GST_QUERY_ALLOCATION ? accept_any_strides(query) : Element::sink_query(query);
  }

  GstFlowReturn chain(Buffer frame) override {
    const TensorMeta* meta = consumer_.tensors_on(frame.get(), "tensorvideo");
    const std::string name = get(kTensor);
    const NamedTensor* output = meta ? output_in(*meta->result.inference, name) : nullptr;
    if (!output) return skip(frame.get());

    const Inference& inference = *meta->result.inference;
    const ImageInput& input = inference.model->image_inputs.front();
    const Tensor tensor = output->tensor.part(0, std::ssize(inference.selection.crops));
    const std::optional<PictureShape> shape = picture_shape(tensor.shape(), input.channels_first);
    if (!shape) {
      refuse(concat("tensor '", output->name, "' is ", tensor.shape(),
                    ", which is not a picture of 1 or 3 channels; set tensor to one that is"),
             name);
      return skip(frame.get());
    }
    shown_ = name;
    const auto [size, channels_first] = *shape;
    if (gst_pad_check_reconfigure(src_pad()) || !memory_ || size != size_) {
      if (!negotiate(size)) return GST_FLOW_FLUSHING;
    }
    Buffer picture = memory_->show({tensor, levels_for(input.sampling, channels_first), meta->result.backend},
                                   frame.get(), *meta->counters);
    gst_buffer_copy_into(picture.get(), frame.get(), GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    frame.reset();
    return push(std::move(picture));
  }

  /// Null while a live stream's model is still being planned for it, and when there was nothing to infer.
  static const NamedTensor* output_in(const Inference& inference, const std::string& name) {
    const auto found = std::ranges::find(inference.outputs, PictureNeed{name}.tensor_in(*inference.model),
                                         &NamedTensor::name);
    return found == inference.outputs.end() ? nullptr : &*found;
  }

  /// Only a result tells that a tensor is no picture, so a new value of `tensor` is refused only now.
  void refuse(const std::string& reason, const std::string& name) {
    if (!shown_ || shown_ == name) fail(ErrorKind::Settings, reason);
    set(kTensor, *shown_);
    say_needs();
    post_warning(Error(reason + "\nCarrying on with the old value of tensor", ErrorKind::Settings));
  }

  GstFlowReturn skip(GstBuffer* frame) {
    if (GST_BUFFER_PTS_IS_VALID(frame) && !holds_events_)
      gst_pad_push_event(src_pad(), gst_event_new_gap(GST_BUFFER_PTS(frame), GST_BUFFER_DURATION(frame)));
    return GST_FLOW_OK;
  }

  TensorLevels levels_for(const Sampling& input, bool channels_first) const {
    return {channels_first, parse_channel_values("std", get(kShownStd)).value_or(input.std),
            parse_channel_values("mean", get(kShownMean)).value_or(input.mean), input.order};
  }

  /// False while flushing.
  bool negotiate(Size size) {
    memory_.reset();
    const GstVideoInfo& frames = stream().format().info;
    const char* feature = feature_ ? feature_.load() : GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY;
    const Caps wanted(gst_caps_from_string(
        concat("video/x-raw(", feature, "), width=", size.width, ", height=", size.height,
               ", pixel-aspect-ratio=1/1, framerate=", frames.fps_n, "/", frames.fps_d)
            .c_str()));
    const Caps possible(gst_pad_query_caps(src_pad(), wanted.get()));
    Caps caps(gst_pad_peer_query_caps(src_pad(), possible.get()));
    if (gst_caps_is_empty(caps.get())) {
      if (GST_PAD_IS_FLUSHING(src_pad())) return false;
      fail(ErrorKind::Pipeline, "the element after tensorvideo does not take ", size.width, "x", size.height,
           " RGB frames in ", feature, "; put a converter, a scaler or a download between them");
    }
    caps.reset(gst_caps_fixate(caps.release()));
    // A flushing pad drops the caps, and then the next frame must try again.
    if (!gst_pad_set_caps(src_pad(), caps.get()) && GST_PAD_IS_FLUSHING(src_pad())) return false;
    memory_ = FrameMemory::for_caps(shell(), caps.get());
    size_ = size;
    if (std::exchange(holds_events_, false))
      gst_pad_sticky_events_foreach(sink_pad(), forward_held_event, src_pad());
    return true;
  }

  static gboolean forward_held_event(GstPad*, GstEvent** event, gpointer source_pad) {
    if (follows_caps(*event))
      gst_pad_push_event(GST_PAD(source_pad), without_orientation(Event(gst_event_ref(*event))).release());
    return true;
  }

  /// Null for frames that are not in a GPU's memory.
  std::atomic<const char*> feature_ = nullptr;
  std::unique_ptr<FrameMemory> memory_;
  TensorConsumer consumer_;
  /// The value of `tensor` that gave the last picture.
  std::optional<std::string> shown_;
  Size size_;
  bool holds_events_ = true;
};

}  // namespace

const ElementSpec& tensorvideo_spec() {
  static const ElementSpec spec{
      .name = "tensorvideo",
      .type_name = "SinewTensorVideo",
      .title = "Tensor to video",
      .classification = "Filter/Converter/Video",
      .description = "Shows a model's output as video, in the same kind of memory as its input",
      .sink_caps = kAnyVideoCaps,
      .src_caps = showable_caps(),
      .properties = {&kTensor, &kShownMean, &kShownStd},
      .create = create_element<TensorVideo>};
  return spec;
}

}  // namespace sinew::gst
