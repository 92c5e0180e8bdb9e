#include "gst-plugins/elements.h"
#include "gst-plugins/inference/flights.h"
#include "gst-plugins/inference/settings.h"
#include "gst-plugins/inference/stalls.h"
#include "gst-plugins/inference/statistics.h"
#include "gst-plugins/interop/tensors.h"
#include "gst-plugins/links/guidance.h"
#include "gst-plugins/memory/frame_memory.h"
#include "gst-plugins/memory/frame_pool.h"
#include "gst-plugins/video/video_stream.h"

namespace sinew::gst {
namespace {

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
    self.settings_.supply(name, bytes);
    self.configure();
  }

  void start() override {
    needs_.clear();
    statistics_.reset();
    settings_.avoid_gpu(false);
    mode_is_settled_ = false;
    latency_ = Time(0);
    stats_posted_ = Clock::now();
    configure();
    gate_->set_live(settings_.mode() == Mode::Live);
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
    stalls_ = {};
  }

  void release() override { flights_.wait_until_idle(); }

  void property_changed(const PropertySpec& property) override {
    settings_.note_change(property);
    configure();
  }

  GstStructure* report() const override { return statistics_.to_structure(*gate_); }

  void configure() { settings_.apply(*gate_, needs_); }

  GstFlowReturn chain(Buffer frame) override {
    // With nobody left, the plan stands until the next consumer speaks.
    if (needs_.forget_departed() && !needs_.empty()) follow_needs();
    frame = with_writable_metas(std::move(frame), gate_->counters().get());
    auto [stamp, request, is_ours] = gate_->take_input(frame.get());
    if (!is_ours) {
      // This branch is new to a converter that is already playing, which must look again.
      settle_mode();
      gst_pad_push_event(sink_pad(), gst_event_new_reconfigure());
    }
    return gate_->live() ? pass(std::move(frame), stamp, std::move(request))
                         : hold(std::move(frame), stamp, std::move(request));
  }

  GstFlowReturn hold(Buffer frame, const FrameStamp& stamp, Request request) {
    const GstFlowReturn flow = flights_.launch(stamp, std::move(request), std::move(frame));
    const auto task = [](gpointer self) { static_cast<Infer*>(self)->push_next(); };
    if (flow == GST_FLOW_OK) gst_pad_start_task(src_pad(), task, this, nullptr);
    // Upstream then rests while the task infers and pushes.
    if (gate_->needs_one_thread()) flights_.drain();
    return flow;
  }

  GstFlowReturn pass(Buffer frame, const FrameStamp& stamp, Request request) {
    stalls_.frame_came(stamp.time);
    if (const auto flight = flights_.try_land()) take_result(*flight);
    if (request.selection) {
      stalls_.launched();
      flights_.launch(stamp, std::move(request), nullptr);
    }
    const GstFlowReturn flow = push_with_result(std::move(frame), stamp);
    // After the push, so that this frame's drawing and display are ahead of the slice.
    flights_.pump();
    stalls_.frame_left();
    return flow;
  }

  /// The source pad's task, in every-frame mode.
  void push_next() {
    const std::unique_ptr<Flight> flight = flights_.land();
    if (!flight) {
      gst_pad_pause_task(src_pad());
      return;
    }
    flights_.pushed(guarded(kRefused, [&] {
      if (flight->event) {
        gst_pad_push_event(src_pad(), flight->event.release());
        return GST_FLOW_OK;
      }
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
    stalls_.landed();
  }

  void survive_or_throw(const Setup& setup, const std::exception_ptr& failure) {
    try {
      std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      if (!settings_.may_change_backend() || setup.session->backend()->info().backend == "cpu") throw;
      if (!settings_.avoid_gpu(true)) post_warning(concat(error.what(), kOnWithTheCpu));
      configure();
    }
  }

  GstFlowReturn push_with_result(Buffer frame, const FrameStamp& stamp) {
    TensorMeta meta{.frame = stamp,
                    .inference = newest_,
                    .counters = gate_->counters(),
                    .backend = newest_backend_,
                    .hidden_age = stalls_.since_result()};
    if (const auto setup = gate_->loader().newest()) {
      statistics_.describe(setup);
      meta.model = setup->model.description;
      meta.keep = setup->keep_tensors;
      if (meta.keep && newest_) attach_standard_tensors(frame.get(), *newest_, setup->model.tensor_of_id);
    }
    attach(frame.get(), std::move(meta));
    statistics_.count_frame(newest_ ? std::optional(stamp.time - newest_->frame.time + stalls_.since_result())
                                    : std::nullopt);
    const std::chrono::milliseconds interval = settings_.stats_interval();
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
    if (!GST_EVENT_IS_SERIALIZED(event.get())) return Element::sink_event(std::move(event));
    const GstEventType type = event->type;
    // A live source sends the others under a lock that it needs to pause, so they must not wait for a sink.
    const bool waits = starts_afresh(event.get()) || type == GST_EVENT_CAPS || type == GST_EVENT_EOS;
    if (!waits && flights_.defer(event)) return true;
    flights_.drain();
    if (starts_afresh(event.get())) forget_the_past();
    if (type == GST_EVENT_EOS) finish();
    const bool sent = Element::sink_event(std::move(event));
    if (type == GST_EVENT_FLUSH_STOP) gst_pad_sticky_events_foreach(sink_pad(), restore_flushed, src_pad());
    return sent;
  }

  /// A tag that was deferred outlasts the flush that dropped it.
  static gboolean restore_flushed(GstPad*, GstEvent** event, gpointer source_pad) {
    if ((*event)->type == GST_EVENT_TAG) gst_pad_store_sticky_event(GST_PAD(source_pad), *event);
    return true;
  }

  void forget_the_past() {
    flights_.flush();
    gst_pad_pause_task(src_pad());
    newest_.reset();
    stalls_ = {};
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
      follow_needs();
      return true;
    }
    // A decoder that heard of late frames would skip some.
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_QOS && !gate_->live()) return true;
    return Element::src_event(std::move(event));
  }

  void follow_needs() {
    configure();
    // Masks belong to poses, which may come from a model further upstream.
    send_needs(sink_pad(), [this] {
      const Needs needs = needs_.merged();
      return Needs{.masks = needs.masks && !needs.poses};
    });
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
    if (mode_is_settled_.exchange(true) || settings_.mode() != Mode::Auto) return;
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
  InferSettings settings_{*this};
  std::atomic<Time> latency_{Time(0)};
  std::atomic<bool> mode_is_settled_ = false;

  // These belong to whichever thread pushes frames.
  std::shared_ptr<const Inference> newest_;
  std::shared_ptr<Backend> newest_backend_;
  Stalls stalls_;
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
      .properties = InferSettings::properties(),
      .create = create_element<Infer>,
      .extend_class = Infer::add_signals};
  return spec;
}

}  // namespace sinew::gst
