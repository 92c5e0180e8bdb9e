#include "core/pose/selector.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/inference/gate.h"
#include "gst-plugins/links/guidance.h"
#include "gst-plugins/memory/frame_memory.h"
#include "gst-plugins/memory/frame_upload.h"
#include "gst-plugins/video/video_stream.h"

namespace sinew::gst {
namespace {

/// The choice that leaves a setting to the model's description.
template <typename Enum>
constexpr auto kFromModel = static_cast<Enum>(-1);

const auto kInput =
    text_property("input", "The model input to feed (default: the first image input that is not yet fed)");
const auto kFit = choice_property<Fit>("fit", "How the picture is fitted to the model's input", "SinewFit",
                                       {{kFromModel<Fit>, "auto", "As the model expects"},
                                        {Fit::Letterbox, "letterbox", "The whole picture, with bars"},
                                        {Fit::Stretch, "stretch", "The whole picture, distorted"},
                                        {Fit::Crop, "crop", "The middle of the picture"}});
const auto kFilter = choice_property<Filter>("filter", "How pixels are resampled", "SinewFilter",
                                             {{kFromModel<Filter>, "auto", "As the model expects"},
                                              {Filter::Bilinear, "bilinear", "The four nearest pixels"},
                                              {Filter::Area, "area", "The mean of all pixels covered"},
                                              {Filter::Nearest, "nearest", "The nearest pixel"}});
const auto kChannelOrder =
    choice_property<ChannelOrder>("channel-order", "The order of colours in the tensor", "SinewChannelOrder",
                                  {{kFromModel<ChannelOrder>, "auto", "As the model expects"},
                                   {ChannelOrder::Rgb, "rgb", "Red first"},
                                   {ChannelOrder::Bgr, "bgr", "Blue first"}});
constexpr auto kMeasured = static_cast<gpu::Memory>(-1);
const auto kMemory = choice_property<gpu::Memory>(
    "memory", "Where frames that the CPU makes should lie, when the model runs on a GPU", "SinewMemory",
    {{kMeasured, "auto", "The fastest for this device and format, measured once"},
     {gpu::Memory::Device, "device", "In upstream's own memory, and then copied to the GPU's"},
     {gpu::Memory::Pinned, "pinned", "In pinned memory, from which the GPU copies them"},
     {gpu::Memory::Mapped, "mapped", "In memory that the GPU reads in place"},
     {gpu::Memory::Managed, "managed", "In memory that both sides cache, and use in turn"}},
    Changes::WhenStopped);
const auto kMean = text_property(
    "mean", "Subtracted from levels of 0 to 255: one number, or three (default: as the model expects)");
const auto kStd = text_property(
    "std", "What the result is then divided by: one number, or three (default: as the model expects)");
const Property<GstVideoOrientationMethod> kVideoDirection{
    {"video-direction", [] {
       return g_param_spec_enum("video-direction", "video-direction",
                                "What makes the picture upright (auto follows the stream's tag)",
                                GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_AUTO,
                                static_cast<GParamFlags>(G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING));
     }}};
const auto kRoiType =
    text_property("roi-type", "Look only at the frame's regions of interest of this type, such as person");
const auto kTiles = int_property(
    "tiles", "Also search for small people in tiles, this many along the longer side (0 = off)", {0, 16, 0});
const auto kTilesPerPass = int_property("tiles-per-pass", "How many tiles each search looks at",
                                        {1, 256, SelectorOptions().tiles_per_pass});

std::vector<Region> regions_of_interest(GstBuffer* frame, const std::string& type,
                                        const FrameGeometry& geometry) {
  const Affine to_upright = geometry.upright_to_stored().inverse();
  std::vector<Region> regions;
  gpointer cursor = nullptr;
  while (GstMeta* meta =
             gst_buffer_iterate_meta_filtered(frame, &cursor, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    const auto& roi = *reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta);
    if (g_strcmp0(g_quark_to_string(roi.roi_type), type.c_str()) != 0 || roi.w == 0 || roi.h == 0) continue;
    const Rect box = to_upright(Rect{static_cast<float>(roi.x), static_cast<float>(roi.y),
                                     static_cast<float>(roi.w), static_cast<float>(roi.h)});
    regions.push_back({.centre = {box.x + box.width / 2, box.y + box.height / 2},
                       .width = box.width,
                       .height = box.height});
  }
  return regions;
}

class TensorConvert final : public Element {
 public:
  using Element::Element;

 private:
  /// What is kept for each `infer` downstream. There are several only behind a tee.
  struct Customer {
    std::shared_ptr<Gate> gate;
    std::shared_ptr<const ModelDescription> model;
    std::unique_ptr<CropSelector> selector;
    std::unique_ptr<TensorTarget> target;
    /// The size of the tensor, and whether the target's kind of memory has been chosen for these caps.
    Size input_size;
    bool has_memory = false;
  };

  void stop() override {
    customers_.clear();
    memory_.reset();
    stream_ = {};
  }

  bool sink_event(Event event) override {
    stream_.observe(event.get());
    if (const GstCaps* caps = caps_in(event.get())) {
      memory_ = FrameMemory::for_caps(shell(), caps);
      on_device_ = device_feature_of(caps);
      for (Customer& customer : customers_) customer.has_memory = false;
    }
    if (starts_afresh(event.get())) {
      for (Customer& customer : customers_) customer.model.reset();
      previous_frame_.reset();
      loses_frames_ = false;
    }
    return Element::sink_event(std::move(event));
  }

  bool sink_query(GstQuery* query) override {
    const bool answered = Element::sink_query(query);
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION || !memory_) return answered;
    for (Customer& customer : customers_) {
      if (customer.target && customer.target->gpu())
        return memory_->propose_allocation(query, target_of(customer)) || answered;
    }
    return answered;
  }

  TensorTarget& target_of(Customer& customer) {
    TensorTarget& target = *customer.target;
    if (std::exchange(customer.has_memory, true) || !target.gpu() || on_device_) return target;
    const gpu::Memory wish = get(kMemory);
    target.frame_memory =
        wish == kMeasured ? fastest_memory(target.gpu(), stream_.format(), customer.input_size) : wish;
    return target;
  }

  GstFlowReturn chain(Buffer frame) override {
    FrameStamp stamp = stream_.stamp(frame.get());
    const GstVideoOrientationMethod direction = get(kVideoDirection);
    if (direction < GST_VIDEO_ORIENTATION_AUTO)
      stamp.geometry.orientation = static_cast<Orientation>(direction);

    if (!find_customers()) return push_unconverted(std::move(frame));
    frame = with_writable_metas(std::move(frame), customers_.front().gate->counters().get());
    for (Customer& customer : customers_) serve(customer, frame.get(), stamp);
    previous_frame_ = stamp.time;
    while (const auto* used = find<ProposalMeta>(frame.get())) detach(frame.get(), used);
    return push(std::move(frame));
  }

  /// A flush downstream hides an `infer` as well as its absence does, and only pushing tells the two apart.
  GstFlowReturn push_unconverted(Buffer frame) {
    const GstFlowReturn flow = push(std::move(frame));
    if (flow == GST_FLOW_OK)
      fail("nothing uses the tensors from tensorconvert; put infer model=FILE after it");
    return flow;
  }

  bool find_customers() {
    const bool relinked = gst_pad_check_reconfigure(src_pad());
    std::erase_if(customers_, [](const Customer& customer) { return !customer.gate->is_open(); });
    if (!customers_.empty() && !relinked) return true;
    const Timing timing = customers_.empty() ? Timing::BehindTheFrames : Timing::AtOnce;
    for (auto& gate : ask_downstream<GateQuestion>(src_pad(), timing).gates) {
      if (std::ranges::count(customers_, gate, &Customer::gate) == 0)
        customers_.push_back({.gate = std::move(gate)});
    }
    return !customers_.empty();
  }

  void serve(Customer& customer, GstBuffer* frame, FrameStamp stamp) {
    // For a model with several image inputs, the first converter admits the frame and the others join in.
    for (const InputMeta* meta : find_all<InputMeta>(frame)) {
      if (meta->gate != customer.gate.get()) continue;
      if (meta->request) fill(customer, *meta->request, frame, meta->frame);
      return;
    }
    stamp.geometry.mirrored = customer.gate->mirrored();
    FrameSource source = memory_->source_of(frame);
    source.frame_duration = stream_.format().frame_duration();
    std::shared_ptr<Request> request = customer.gate->admit(stamp, source);
    if (request) fill(customer, *request, frame, stamp);
    if (request && !request->selection) request.reset();
    attach(frame, InputMeta{customer.gate.get(), stamp, std::move(request)});
  }

  void fill(Customer& customer, Request& request, GstBuffer* frame, const FrameStamp& stamp) {
    const std::optional<size_t> index = input_to_feed(request);
    if (!index) return;
    const Setup::Input& input = request.setup->inputs[*index];
    adopt(customer, *request.setup);
    customer.input_size = input.size;

    std::optional<Selection> selection = select(customer, input, frame, stamp);
    if (!request.selection) request.selection = selection;
    if (!selection || selection->crops.empty()) return;

    const Affine to_stored = stamp.geometry.upright_to_stored();
    maps_.clear();
    for (const Crop& crop : selection->crops) maps_.push_back(to_stored * crop.tensor_to_upright);
    TensorType type = input.type;
    type.shape[0] = std::ssize(maps_);
    const Conversion conversion{stamp.geometry.visible, maps_, sampling_for(*input.image), type};
    try {
      request.inputs[*index] =
          memory_->convert(frame, conversion, target_of(customer), *customer.gate->counters());
    } catch (const Error&) {
      if (!customer.target->gpu()) throw;
      request.error = std::current_exception();  // `infer` may carry on with the CPU
    }
  }

  /// Empty if pruning has made our input needless.
  std::optional<size_t> input_to_feed(const Request& request) const {
    const std::string wanted = get(kInput);
    const Setup& setup = *request.setup;
    for (size_t i = 0; i < setup.inputs.size(); ++i) {
      if (wanted.empty() ? !request.inputs[i] : setup.inputs[i].image->name == wanted) return i;
    }
    std::vector<std::string> names;
    for (const ImageInput& input : setup.model.description->image_inputs) names.push_back(input.name);
    if (wanted.empty() || std::count(names.begin(), names.end(), wanted) > 0) return std::nullopt;
    fail(setup.model.choice.path, " has no image input '", wanted, "'; set input to one of: ", join(names));
  }

  void adopt(Customer& customer, const Setup& setup) {
    if (customer.model != setup.model.description) {
      customer.model = setup.model.description;
      customer.selector = std::make_unique<CropSelector>(customer.model);
    }
    if (customer.target && customer.target->backend() == setup.session->backend()) return;
    const bool was_on_gpu = customer.target && customer.target->gpu();
    customer.target = std::make_unique<TensorTarget>(setup.session->backend());
    customer.has_memory = false;
    // A back end opens only after the first frame, so upstream must ask again which memory to use.
    if ((was_on_gpu || customer.target->gpu()) && !on_device_)
      gst_pad_push_event(sink_pad(), gst_event_new_reconfigure());
  }

  std::optional<Selection> select(Customer& customer, const Setup::Input& input, GstBuffer* frame,
                                  const FrameStamp& stamp) {
    const std::shared_ptr<const Guidance> guidance = guidance_for(customer);
    Clues clues{.guidance = guidance.get()};
    const auto* first_stage = find<ProposalMeta>(frame);
    if (first_stage) clues.proposals = first_stage->proposals.get();
    if (const std::string type = get(kRoiType); !type.empty())
      clues.boxes = regions_of_interest(frame, type, stamp.geometry);

    const SelectorOptions options{.fit = setting(kFit, input.image->fit),
                                  .placement = input.image->placement,
                                  .tiles = get(kTiles),
                                  .tiles_per_pass = get(kTilesPerPass)};
    return customer.selector->select(stamp, input.size, clues, options);
  }

  /// In every-frame mode it always comes from the previous frame, so that results repeat.
  std::shared_ptr<const Guidance> guidance_for(const Customer& customer) {
    const Role role = customer.model->role;
    if (role == Role::None || role == Role::WholePicture || !previous_frame_) return nullptr;
    const bool waits = !customer.gate->live() && !loses_frames_;
    const GuidanceAnswer answer =
        ask_for_guidance(src_pad(), customer.gate.get(), waits ? previous_frame_ : std::nullopt);
    if (answer.lost) {
      loses_frames_ = true;
      post_warning(
          "an element between tensorconvert and poseparse drops or holds frames, so results may differ from "
          "run to run; move it before or after them");
    }
    return answer.guidance;
  }

  Sampling sampling_for(const ImageInput& input) const {
    Sampling sampling = input.sampling;
    sampling.filter = setting(kFilter, sampling.filter);
    sampling.order = setting(kChannelOrder, sampling.order);
    if (const std::string text = get(kMean); !text.empty())
      sampling.mean = parse_channel_values("mean", text);
    if (const std::string text = get(kStd); !text.empty()) sampling.std = parse_channel_values("std", text);
    if (std::count(sampling.std.begin(), sampling.std.end(), 0.0f) > 0)
      fail("std must not be zero, as levels are divided by it");
    return sampling;
  }

  template <typename Enum>
  Enum setting(const Property<Enum>& property, Enum from_model) const {
    const Enum value = get(property);
    return value == kFromModel<Enum> ? from_model : value;
  }

  VideoStream stream_;
  std::unique_ptr<FrameMemory> memory_;
  bool on_device_ = false;
  std::vector<Customer> customers_;
  std::vector<Affine> maps_;
  std::optional<Time> previous_frame_;
  bool loses_frames_ = false;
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
      .properties = {&kInput, &kFit, &kMemory, &kFilter, &kChannelOrder, &kMean, &kStd, &kVideoDirection,
                     &kRoiType, &kTiles, &kTilesPerPass},
      .create = create_element<TensorConvert>};
  return spec;
}

}  // namespace sinew::gst
