#include "core/base/limits.h"
#include "gst-plugins/conversion/settings.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/inference/gate.h"
#include "gst-plugins/links/guidance.h"
#include "gst-plugins/memory/frame_memory.h"
#include "gst-plugins/memory/frame_upload.h"
#include "gst-plugins/video/video_stream.h"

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
    has_had_customers_ = false;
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
    const std::optional<gpu::Memory> wish = settings_.memory();
    target.frame_memory = wish ? *wish : fastest_memory(target.gpu(), stream_.format(), customer.input_size);
    return target;
  }

  GstFlowReturn chain(Buffer frame) override {
    FrameStamp stamp = stream_.stamp(frame.get());
    stamp.geometry.orientation = settings_.orientation().value_or(stamp.geometry.orientation);

    if (!find_customers()) return push_unconverted(std::move(frame), stamp);
    frame = with_writable_metas(std::move(frame), customers_.front().gate->counters().get());
    for (Customer& customer : customers_) serve(customer, frame.get(), stamp);
    previous_frame_ = stamp.time;
    while (const auto* used = find<ProposalMeta>(frame.get())) detach(frame.get(), used);
    return push(std::move(frame));
  }

  /// A flush or a stop downstream hides an `infer` as well as its absence does. And the last one may have
  /// left a tee, only for another to come.
  GstFlowReturn push_unconverted(Buffer frame, const FrameStamp& stamp) {
    frame = with_writable_metas(std::move(frame), nullptr);
    attach(frame.get(), InputMeta{.frame = stamp});
    const GstFlowReturn flow = push(std::move(frame));
    if (flow == GST_FLOW_OK && !has_had_customers_ && !is_being_stopped(shell()))
      fail("nothing uses the tensors from tensorconvert; put infer model=FILE after it");
    return flow;
  }

  bool find_customers() {
    const bool relinked = gst_pad_check_reconfigure(src_pad());
    std::erase_if(customers_, [](const Customer& customer) { return !customer.gate->is_open(); });
    if (has_had_customers_ && !relinked) return !customers_.empty();
    const Timing timing = has_had_customers_ ? Timing::AtOnce : Timing::BehindTheFrames;
    for (auto& gate : ask_downstream<GateQuestion>(src_pad(), timing).gates) {
      if (std::ranges::count(customers_, gate, &Customer::gate) == 0)
        customers_.push_back({.gate = std::move(gate)});
      has_had_customers_ = true;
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
    if (input.type.bytes() * maps_.size() > kMaxTensorBytes) {
      fail(request.setup->model.choice.path, ": the ", maps_.size(), " crops of one frame make a tensor of ",
           type, ", which is over the limit of ", kMaxTensorBytes, " bytes");
    }
    const Conversion conversion{stamp.geometry.visible, maps_, settings_.sampling_for(*input.image), type};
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
    const std::string wanted = settings_.input();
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
    const auto* first_stage = find<ProposalMeta>(frame);
    const RegionSources sources{.guidance = guidance.get(),
                                .proposals = first_stage ? first_stage->proposals.get() : nullptr,
                                .boxes = settings_.boxes_in(frame, stamp.geometry)};
    return customer.selector->select(stamp, input.size, sources, settings_.selection_for(*input.image));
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
          "an element between tensorconvert and poseparse drops or holds frames, or a branch between them "
          "waits for more, so results may differ from run to run; move it before or after them");
    }
    return answer.guidance;
  }

  const ConvertSettings settings_{*this};
  VideoStream stream_;
  std::unique_ptr<FrameMemory> memory_;
  bool on_device_ = false;
  std::vector<Customer> customers_;
  bool has_had_customers_ = false;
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
      .properties = ConvertSettings::properties(),
      .create = create_element<TensorConvert>};
  return spec;
}

}  // namespace sinew::gst
