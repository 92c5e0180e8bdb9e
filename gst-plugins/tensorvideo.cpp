#include "gst-plugins/elements.h"
#include "gst-plugins/links/needs.h"
#include "gst-plugins/memory/frame_memory.h"
#include "gst-plugins/video/video_stream.h"

namespace sinew::gst {
namespace {

const auto kTensor = text_property("tensor", "The tensor to show (default: the first output)");
const auto kStd = text_property(
    "std",
    "Levels of 0 to 255 are value * std + mean: one number, or three (default: as for the model's input)");
const auto kMean = text_property("mean", "See std: one number, or three (default: as for the model's input)");

struct PictureShape {
  Size size;
  bool channels_first = false;
};

PictureShape picture_shape(const NamedTensor& output, const Shape& given, bool input_is_channels_first) {
  Ints sides(given.begin(), given.end());
  while (sides.size() > 2 && sides.front() == 1) sides.erase(sides.begin());
  // One row alone is a list of scores.
  if (sides.size() == 2 && sides.front() > 1) sides.push_back(1);
  const auto is_channels = [](int64_t side) { return side == 1 || side == 3; };
  if (sides.size() != 3 || !(is_channels(sides[0]) || is_channels(sides[2])) || output.tensor.count() == 0) {
    fail("tensor '", output.name, "' is ", given,
         ", which is not a picture of 1 or 3 channels; set tensor to one that is");
  }
  const bool first = is_channels(sides[0]) && (input_is_channels_first || !is_channels(sides[2]));
  return {{static_cast<int>(sides[first ? 2 : 1]), static_cast<int>(sides[first ? 1 : 0])}, first};
}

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
    stream_ = {};
    feature_ = nullptr;
    holds_events_ = true;
  }

  void property_changed(const PropertySpec& property) override {
    if (&property == &kTensor) say_needs();
  }

  void say_needs() {
    send_needs(sink_pad(), [this] { return Needs{.pictures = {{get(kTensor), feature_ != nullptr}}}; });
  }

  bool sink_event(Event event) override {
    stream_.observe(event.get());
    const GstCaps* caps = caps_in(event.get());
    if (caps) {
      feature_ = device_feature_of(caps);
      memory_.reset();
    }
    if (needs_are_due(event.get())) say_needs();
    // Only the first result tells the caps, and what must follow the caps waits on the sink pad until then.
    if (caps || (follows_caps(event.get()) && holds_events_)) return true;
    return Element::sink_event(without_orientation(std::move(event)));
  }

  static bool follows_caps(const GstEvent* event) {
    return GST_EVENT_IS_STICKY(event) && event->type > GST_EVENT_CAPS && event->type != GST_EVENT_EOS;
  }

  bool sink_query(GstQuery* query) override {
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return Element::sink_query(query);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return true;
  }

  GstFlowReturn chain(Buffer frame) override {
    const TensorMeta* meta = find<TensorMeta>(frame.get());
    // A poseparse takes the tensors off until the model has been planned for our needs.
    if (!meta && !find<PoseMeta>(frame.get()))
      fail("frames reach tensorvideo without tensors; put tensorconvert ! infer model=FILE before it");
    const NamedTensor* output = meta && meta->inference ? output_in(*meta->inference) : nullptr;
    if (!output) return skip(frame.get());

    const ImageInput& input = meta->inference->model->image_inputs.front();
    const Tensor tensor = output->tensor.part(0, std::ssize(meta->inference->selection.crops));
    const auto [size, channels_first] = picture_shape(*output, tensor.shape(), input.channels_first);
    if (gst_pad_check_reconfigure(src_pad()) || !memory_ || size != size_) {
      if (!negotiate(size)) return GST_FLOW_FLUSHING;
    }
    Buffer picture = memory_->show({tensor, levels_for(input.sampling, channels_first), meta->backend},
                                   frame.get(), *meta->counters);
    gst_buffer_copy_into(picture.get(), frame.get(), GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    frame.reset();
    return push(std::move(picture));
  }

  /// Null while a live stream's model is still being planned for it, and when there was nothing to infer.
  const NamedTensor* output_in(const Inference& inference) const {
    const std::string name = picture_tensor(*inference.model, get(kTensor));
    const auto found = std::ranges::find(inference.outputs, name, &NamedTensor::name);
    return found == inference.outputs.end() ? nullptr : &*found;
  }

  GstFlowReturn skip(GstBuffer* frame) {
    if (GST_BUFFER_PTS_IS_VALID(frame) && !holds_events_)
      gst_pad_push_event(src_pad(), gst_event_new_gap(GST_BUFFER_PTS(frame), GST_BUFFER_DURATION(frame)));
    return GST_FLOW_OK;
  }

  TensorLevels levels_for(const Sampling& input, bool channels_first) const {
    TensorLevels levels{channels_first, input.std, input.mean, input.order};
    if (const std::string text = get(kStd); !text.empty()) levels.scale = parse_channel_values("std", text);
    if (const std::string text = get(kMean); !text.empty())
      levels.offset = parse_channel_values("mean", text);
    return levels;
  }

  /// False while flushing.
  bool negotiate(Size size) {
    memory_.reset();
    const GstVideoInfo& frames = stream_.format().info;
    const char* feature = feature_ ? feature_.load() : GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY;
    const Caps wanted(gst_caps_from_string(
        concat("video/x-raw(", feature, "), width=", size.width, ", height=", size.height,
               ", pixel-aspect-ratio=1/1, framerate=", frames.fps_n, "/", frames.fps_d)
            .c_str()));
    const Caps possible(gst_pad_query_caps(src_pad(), wanted.get()));
    Caps caps(gst_pad_peer_query_caps(src_pad(), possible.get()));
    if (gst_caps_is_empty(caps.get())) {
      if (GST_PAD_IS_FLUSHING(src_pad())) return false;
      fail("the element after tensorvideo does not take ", size.width, "x", size.height, " RGB frames in ",
           feature, "; put a converter, a scaler or a download between them");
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

  VideoStream stream_;
  /// Null for frames that are not in a GPU's memory.
  std::atomic<const char*> feature_ = nullptr;
  std::unique_ptr<FrameMemory> memory_;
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
      .properties = {&kTensor, &kMean, &kStd},
      .create = create_element<TensorVideo>};
  return spec;
}

}  // namespace sinew::gst
