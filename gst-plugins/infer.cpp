#include <cmath>

#include "gst-plugins/elements.h"
#include "gst-plugins/inference/flights.h"
#include "gst-plugins/inference/statistics.h"
#include "gst-plugins/interop/tensors.h"
#include "gst-plugins/links/guidance.h"
#include "gst-plugins/memory/frame_memory.h"
#include "gst-plugins/memory/frame_pool.h"
#include "gst-plugins/video/video_stream.h"

namespace sinew::gst {
namespace {

enum class Mode { Auto, Live, EveryFrame };
enum class BackendName { Auto, Cpu, Vulkan, OpenCl, Cuda };
constexpr std::array kBackendNames{"auto", "cpu", "vulkan", "opencl", "cuda"};

const auto kModel = text_property("model", "An ONNX or TFLite file");
const auto kBackend = choice_property<BackendName>(
    "backend", "Where the model runs. One that is named works or fails; it never falls back", "SinewBackend",
    {{BackendName::Auto, "auto", "The fastest real device, measured once"},
     {BackendName::Cpu, "cpu", "SIMD kernels on the CPU"},
     {BackendName::Vulkan, "vulkan", "Vulkan"},
     {BackendName::OpenCl, "opencl", "OpenCL"},
     {BackendName::Cuda, "cuda", "CUDA"}});
const auto kMode =
    choice_property<Mode>("mode", "Whether frames wait for their results", "SinewMode",
                          {{Mode::Auto, "auto", "Live if the source is"},
                           {Mode::Live, "live", "Frames go on at once, with the newest result"},
                           {Mode::EveryFrame, "every-frame", "Each frame leaves with its own result"}},
                          Changes::WhenStopped);
const auto kOutputs = text_property(
    "outputs",
    "Tensors to compute beside those that elements downstream ask for: any of the model's, comma-separated");
const auto kInputSize = text_property("input-size", "WxH, for a model with free sides");
const auto kThreads = int_property("threads", "CPU threads (0 = one for each big core)", {0, 256, 0});
const auto kInterval = int_property("interval", "Infer every nth frame", {1, G_MAXINT, 1});
const auto kMaxRate = real_property("max-rate", "The most inferences a second (0 = no limit)", {0, 1e6, 0});
const auto kPrecision =
    choice_property<Precision>("precision", "The numbers that the model is computed in", "SinewPrecision",
                               {{Precision::Auto, "auto", "fp16 where it is faster"},
                                {Precision::Fp32, "fp32", "32-bit floats"},
                                {Precision::Fp16, "fp16", "16-bit floats"}});
const auto kSliceBudget = real_property(
    "slice-budget",
    "Milliseconds for which inference may hold a GPU at a stretch (-1 = half a frame time, 0 = no limit)",
    {-1, 1e6, -1});
const auto kStatsInterval =
    int_property("stats-interval", "Milliseconds between stats messages on the bus (0 = only at the end)",
                 {0, G_MAXINT, 1000});
const auto kStats = structure_property("stats", "The device, frame counts, timings and copies");

class Infer final : public Element {
 public:
  using Element::Element;

  static void add_signals(GstElementClass* shell_class) {
    g_signal_new_class_handler("set-input", G_TYPE_FROM_CLASS(shell_class),
                               static_cast<GSignalFlags>(G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION),
                               G_CALLBACK(set_input), nullptr, nullptr, nullptr, G_TYPE_NONE, 2,
                               G_TYPE_STRING, G_TYPE_BYTES);
  }

 private:
  using Clock = std::chrono::steady_clock;

  static void set_input(GstElement* shell, const char* name, GBytes* bytes) {
    g_return_if_fail(name && bytes);
    auto& self = static_cast<Infer&>(Element::of(shell));
    gsize size = 0;
    const auto* data = static_cast<const std::byte*>(g_bytes_get_data(bytes, &size));
    {
      const std::lock_guard lock(self.configure_mutex_);
      self.supplied_[name] = std::make_shared<std::vector<std::byte>>(data, data + size);
    }
    self.configure();
  }

  void start() override {
    needs_.clear();
    statistics_.reset();
    device_lost_ = false;
    mode_is_settled_ = false;
    latency_ = Time(0);
    stats_posted_ = Clock::now();
    configure();
    gate_->set_live(get(kMode) == Mode::Live);
    gate_->open({[this](const std::string& text) { post_error(text); },
                 [this](const std::string& text) { post_warning(text); }});
    flights_.resume();
  }

  void interrupt() override { flights_.flush(); }

  void stop() override {
    gst_pad_stop_task(src_pad());
    // Finishing an inference may mean submitting to a queue that upstream's thread is still using.
    if (!gate_->needs_one_thread()) flights_.wait_until_idle();
    gate_->close();
    newest_.reset();
    newest_backend_.reset();
  }

  void release() override { flights_.wait_until_idle(); }

  void property_changed(const PropertySpec& property) override {
    if (&property == &kModel) ++model_serial_;
    configure();
  }

  GstStructure* report() const override { return statistics_.to_structure(*gate_); }

  void configure() {
    // Without the lock, a thread that read the properties earlier could be the later to write.
    const std::lock_guard lock(configure_mutex_);
    const BackendName backend =
        device_lost_ && get(kBackend) == BackendName::Auto ? BackendName::Cpu : get(kBackend);
    const double budget = get(kSliceBudget);
    gate_->configure(
        {.model = {get(kModel), model_serial_},
         .backend = {.name = kBackendNames[static_cast<int>(backend)],
                     .threads = get(kThreads),
                     .precision = get(kPrecision)},
         .outputs = split_list(get(kOutputs)),
         .input_size = get(kInputSize),
         .needs = needs_.merged(),
         .supplied = supplied_,
         .slice_budget = budget < 0 ? std::nullopt
                                    : std::optional(std::chrono::microseconds(std::lround(budget * 1000)))},
        {get(kInterval), get(kMaxRate)});
  }

  GstFlowReturn chain(Buffer frame) override {
    frame = with_writable_metas(std::move(frame), gate_->counters().get());
    auto [stamp, request] = take_input(frame.get());
    if (!gate_->live()) {
      const GstFlowReturn flow = flights_.launch(stamp, std::move(request), std::move(frame));
      if (flow == GST_FLOW_OK)
        gst_pad_start_task(
            src_pad(), [](gpointer self) { static_cast<Infer*>(self)->push_next(); }, this, nullptr);
      // Upstream then rests while the task infers and pushes.
      if (gate_->needs_one_thread()) flights_.drain();
      return flow;
    }
    if (const auto flight = flights_.try_land()) take_result(*flight);
    if (request.selection) flights_.launch(stamp, std::move(request), nullptr);
    const GstFlowReturn flow = push_with_result(std::move(frame), stamp);
    // After the push, so that this frame's drawing and display are ahead of the slice.
    flights_.pump();
    return flow;
  }

  std::pair<FrameStamp, Request> take_input(GstBuffer* frame) {
    std::optional<std::pair<FrameStamp, Request>> input;
    std::optional<FrameStamp> stamp;
    for (const InputMeta* meta : find_all<InputMeta>(frame)) {
      stamp = meta->frame;
      if (meta->gate == gate_.get())
        input.emplace(meta->frame, meta->request ? std::exchange(*meta->request, {}) : Request());
      detach(frame, meta);
    }
    if (!stamp) fail("frames reach infer without an input tensor; put tensorconvert right before it");
    if (!input) {
      // This branch is new to a converter that is already playing, which must look again.
      settle_mode();
      gst_pad_push_event(sink_pad(), gst_event_new_reconfigure());
      return {*stamp, Request()};
    }
    const Request& request = input->second;
    for (size_t i = 0; request.selection && !request.selection->crops.empty() && i < request.inputs.size();
         ++i) {
      if (request.inputs[i] || request.error) continue;
      const std::string& name = request.setup->inputs[i].image->name;
      fail(request.setup->model.choice.path, ": nothing feeds input '", name,
           "'; add tensorconvert input=", name, " before infer");
    }
    return std::move(*input);
  }

  /// The source pad's task, in every-frame mode.
  void push_next() {
    const std::unique_ptr<Flight> flight = flights_.land();
    if (!flight) {
      gst_pad_pause_task(src_pad());
      return;
    }
    flights_.pushed(guarded(kRefused, [&] {
      take_result(*flight);
      announce_latency();
      return push_with_result(std::move(flight->frame), flight->stamp);
    }));
  }

  void take_result(Flight& flight) {
    if (!flight.request.selection) return;
    const Setup& setup = *flight.request.setup;
    if (flight.job.error) return survive_or_throw(setup, flight.job.error);
    if (flight.job.program) statistics_.count_inference(setup, flight.job);

    auto inference =
        std::make_shared<Inference>(Inference{.sequence = ++sequence_,
                                              .model = setup.model.description,
                                              .frame = flight.stamp,
                                              .input_size = setup.inputs.front().size,
                                              .selection = std::move(*flight.request.selection)});
    for (size_t i = 0; i < flight.job.outputs.size(); ++i) {
      inference->outputs.push_back({setup.outputs[i], std::move(flight.job.outputs[i])});
    }
    newest_ = std::move(inference);
    newest_backend_ = setup.session->backend();
  }

  void survive_or_throw(const Setup& setup, const std::exception_ptr& failure) {
    try {
      std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      if (get(kBackend) != BackendName::Auto || setup.session->backend()->info().backend == "cpu") throw;
      if (!device_lost_.exchange(true)) post_warning(concat(error.what(), kOnWithTheCpu));
      configure();
    }
  }

  GstFlowReturn push_with_result(Buffer frame, const FrameStamp& stamp) {
    TensorMeta meta{
        .frame = stamp, .inference = newest_, .counters = gate_->counters(), .backend = newest_backend_};
    if (const auto setup = gate_->loader().newest()) {
      statistics_.describe(setup);
      meta.model = setup->model.description;
      meta.keep = setup->keep_tensors;
      if (meta.keep && newest_) attach_standard_tensors(frame.get(), *newest_, setup->model.tensor_of_id);
    }
    attach(frame.get(), std::move(meta));
    statistics_.count_frame(newest_ ? std::optional(stamp.time - newest_->frame.time) : std::nullopt);
    const std::chrono::milliseconds interval(get(kStatsInterval));
    if (interval.count() > 0 && Clock::now() - stats_posted_ >= interval) post_stats();
    return push(std::move(frame));
  }

  void post_stats() {
    stats_posted_ = Clock::now();
    gst_element_post_message(shell(), gst_message_new_element(GST_OBJECT(shell()), report()));
  }

  /// A frame may wait for the inference before it as well as for its own.
  void announce_latency() {
    const Time needed = Flights::kMaxFrames * statistics_.inference_time();
    if (needed <= latency_.load()) return;
    latency_ = needed * 3 / 2;  // with room to spare, as each announcement makes the whole pipeline adjust
    gst_element_post_message(shell(), gst_message_new_latency(GST_OBJECT(shell())));
  }

  bool sink_event(Event event) override {
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_FLUSH_START) {
      flights_.flush();
      return Element::sink_event(std::move(event));
    }
    if (GST_EVENT_IS_SERIALIZED(event.get())) flights_.drain();
    if (starts_afresh(event.get())) forget_the_past();
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS) finish();
    return Element::sink_event(std::move(event));
  }

  void forget_the_past() {
    flights_.flush();
    gst_pad_pause_task(src_pad());
    newest_.reset();
    gate_->restart_pace();
    flights_.resume();
  }

  void finish() {
    // Even a stream that ends at once must hear that its model is bad.
    if (const auto setup = gate_->loader().settled()) statistics_.describe(setup);
    post_stats();
    const GstFlowReturn flow = flights_.untold_flow();
    if (flow == GST_FLOW_NOT_LINKED) post_error("the frames from infer go nowhere (not-linked); add a sink");
    if (flow == GST_FLOW_NOT_NEGOTIATED) {
      post_error("the elements after infer do not accept its frames (not-negotiated); add videoconvert");
    }
  }

  bool src_event(Event event) override {
    if (needs_.note(event.get())) {
      configure();
      // Masks belong to poses, which may come from a model further upstream.
      const Needs needs = needs_.merged();
      send_needs(sink_pad(), {.masks = needs.masks && !needs.poses});
      return true;
    }
    // A decoder that heard of late frames would skip some.
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_QOS && !gate_->live()) return true;
    return Element::src_event(std::move(event));
  }

  bool sink_query(GstQuery* query) override {
    if (GST_QUERY_IS_SERIALIZED(query)) flights_.drain();
    if (auto* question = question_in<GateQuestion>(query)) {
      settle_mode();
      if (GST_QUERY_IS_SERIALIZED(query)) ask_downstream<RollCall>(src_pad(), Timing::BehindTheFrames);
      question->gates.push_back(gate_);
      return false;
    }
    if (question_in<RollCall>(query)) return false;
    if (auto* question = question_in<GuidanceQuestion>(query)) return pass_on(query, *question);
    const bool answered = Element::sink_query(query);
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION || gate_->live()) return answered;
    return reserve_frames(query, Flights::kMaxFrames) || answered;
  }

  bool pass_on(GstQuery* query, GuidanceQuestion& question) {
    if (question.gate && question.gate != gate_.get()) return false;
    const GuidanceQuestion asked = question;
    question.gate = nullptr;
    question.under_way |= flights_.holds_frames();
    question.stopped |= flights_.has_stopped();
    if (Element::sink_query(query)) return true;
    question = asked;  // for the next branch of a tee
    return false;
  }

  void settle_mode() {
    if (mode_is_settled_.exchange(true) || get(kMode) != Mode::Auto) return;
    gate_->set_live(upstream_is_live(sink_pad()));
  }

  bool src_query(GstQuery* query) override {
    if (!Element::src_query(query)) return false;
    if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
      gboolean live = false;
      GstClockTime min = 0;
      GstClockTime max = 0;
      gst_query_parse_latency(query, &live, &min, &max);
      const GstClockTime ours = latency_.load().count();
      gst_query_set_latency(query, live, min + ours, GST_CLOCK_TIME_IS_VALID(max) ? max + ours : max);
    }
    return true;
  }

  const std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();
  NeedsBook needs_;
  Flights flights_;
  Statistics statistics_;
  std::mutex configure_mutex_;
  SuppliedInputs supplied_;
  std::atomic<int> model_serial_ = 0;
  std::atomic<bool> device_lost_ = false;
  std::atomic<Time> latency_{Time(0)};
  std::atomic<bool> mode_is_settled_ = false;

  // These belong to whichever thread pushes frames.
  std::shared_ptr<const Inference> newest_;
  std::shared_ptr<Backend> newest_backend_;
  uint64_t sequence_ = 0;
  Clock::time_point stats_posted_;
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
      .properties = {&kModel, &kBackend, &kMode, &kOutputs, &kInputSize, &kThreads, &kInterval, &kMaxRate,
                     &kPrecision, &kSliceBudget, &kStatsInterval, &kStats},
      .create = create_element<Infer>,
      .extend_class = Infer::add_signals};
  return spec;
}

}  // namespace sinew::gst
