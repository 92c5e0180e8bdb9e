#include "gst-plugins/inference/cascade_element.h"

#include "gst-plugins/memory/frame_use.h"

namespace sinew::gst {
namespace {

/// A tag that was deferred outlasts the flush that dropped it.
gboolean restore_tag(GstPad*, GstEvent** event, gpointer src_pad) {
  if ((*event)->type == GST_EVENT_TAG) gst_pad_store_sticky_event(GST_PAD(src_pad), *event);
  return true;
}

}  // namespace

CascadeElement::CascadeElement(GstElement* shell, const Property<std::string>& model)
    : Element(shell),
      model_(model),
      cascade_(std::make_shared<Cascade>(shared_sessions(), static_cast<Observer&>(*this))),
      queue_(src_pad(), [this](Outgoing outgoing) {
        if (!outgoing.event) return guarded(kRefused, [&] { return push_with_result(std::move(outgoing)); });
        push_event(std::move(outgoing.event));
        return GST_FLOW_OK;
      }) {}

void CascadeElement::add_signals(GstElementClass* shell_class) {
  const auto set_input = +[](GstElement* shell, const char* name, GBytes* bytes) {
    g_return_if_fail(name && bytes);
    gsize size = 0;
    const auto* data = static_cast<const std::byte*>(g_bytes_get_data(bytes, &size));
    static_cast<CascadeElement&>(Element::of(shell)).cascade_->supply(name, {data, size});
  };
  g_signal_new_class_handler("set-input", G_TYPE_FROM_CLASS(shell_class),
                             static_cast<GSignalFlags>(G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION),
                             G_CALLBACK(set_input), nullptr, nullptr, nullptr, G_TYPE_NONE, 2, G_TYPE_STRING,
                             G_TYPE_BYTES);
}

void CascadeElement::start() {
  latency_ = Time(0);
  missed_frames_ = 0;
  stats_ = {};
  configure();
  cascade_->start(get(kMode));
  queue_.resume();
}

void CascadeElement::stop() {
  gst_pad_stop_task(src_pad());
  cascade_->stop();
}

void CascadeElement::configure() {
  // Without the lock, a thread that read the properties earlier could be the later to write.
  const auto lock = lock_properties();
  Cascade::Settings settings = cascade_settings(*this, model_);
  settings.generation = generation_;
  settings.needs = downstream().merged();
  adjust(settings);
  cascade_->configure(settings);
}

void CascadeElement::property_changed(const PropertySpec& property) {
  generation_ += &property == &model_;
  configure();
}

void CascadeElement::before_reading(const PropertySpec& property) const {
  if (&property == &model_) cascade_->settle();
}

void CascadeElement::needs_changed() {
  // When the last consumer has left, the plan stands until the next one speaks.
  if (!downstream().empty() || !needs()) configure();
}

void CascadeElement::on_refusal(const ModelSettings& refused, const ModelSettings& kept) {
  const auto lock = lock_properties();
  Cascade::Settings settings = cascade_settings(*this, model_);
  adjust(settings);
  if (settings.model != refused) return;
  store(*this, model_, kept);
  restore(kept);
  configure();
}

void CascadeElement::on_choice(const std::string& entry) {
  // gst-launch prints only the second text.
  GST_ELEMENT_INFO(shell(), RESOURCE, SETTINGS, ("Using the model %s", entry.c_str()),
                   ("Using the model %s, the best installed one that gives what is wanted", entry.c_str()));
}

void CascadeElement::on_plan(const StagePlan& plan) {
  const DeviceInfo device = plan.session->backend()->info();
  const Size size = plan.inputs.front().size;
  GST_INFO_OBJECT(shell(), "planned %s at %dx%d on %s (%s), for %s", plan.model.path.c_str(), size.width,
                  size.height, device.backend.c_str(), device.device.c_str(), join(plan.outputs).c_str());
}

TensorLabels CascadeElement::labels_of(const LoadedModel& model) const {
  TensorLabels labels;
  for (const auto& [id, name] : model.tensor_of_id) labels[name] = {id};
  return labels;
}

GstFlowReturn CascadeElement::send(Outgoing outgoing) {
  outgoing.orientation = stream().orientation();
  if (!cascade_->is_live() && !cascade_->needs_one_thread()) return queue_.add(std::move(outgoing));
  queue_.drain();
  const GstFlowReturn flow = push_with_result(std::move(outgoing));
  // After the push, so that this frame's drawing and display are ahead of the slice.
  cascade_->pump();
  return flow;
}

GstFlowReturn CascadeElement::push_with_result(Outgoing outgoing) {
  TensorMeta meta{.counters = cascade_->counters(), .to_frame = outgoing.to_frame};
  if (const Request* request = outgoing.request.get()) {
    meta.result = cascade_->wait(*request);
    const Inference* inference = meta.result.inference.get();
    if (const StagePlan* plan = request->options.plan.get()) {
      meta.keep = plan->gives_tensors;
      meta.graph = plan->model.graph;
      if (meta.keep && inference)
        attach_standard_tensors(outgoing.frame.get(), *inference, labels_of(plan->model));
    }
    GST_DEBUG_OBJECT(shell(),
                     "frame at %.3f s is %s, and leaves with result %" G_GUINT64_FORMAT " of %zu crops",
                     seconds(request->frame.time), request->is_inferred() ? "inferred" : "skipped",
                     inference ? inference->sequence : 0, inference ? inference->selection.crops.size() : 0);
  }
  missed_frames_ += !outgoing.request;
  attach_result(outgoing, std::move(meta));
  if (!cascade_->is_live()) announce_latency();
  if (stats_.is_due(std::chrono::milliseconds(get(kStatsInterval)), shell())) stats_.post(shell(), report());
  return push_frame(std::move(outgoing.frame));
}

/// A frame may wait for the inference before it as well as for its own.
void CascadeElement::announce_latency() {
  Time needed{0};
  for (const Statistics& stage : cascade_->statistics())
    needed += OutputQueue::kMaxFrames * stage.inference_time;
  if (needed <= latency_.load()) return;
  latency_ = needed * 3 / 2;  // with room to spare, as each announcement makes the whole pipeline adjust
  gst_element_post_message(shell(), gst_message_new_latency(GST_OBJECT(shell())));
}

bool CascadeElement::sink_event(Event event) {
  const GstEventType type = event->type;
  if (type == GST_EVENT_FLUSH_START) queue_.flush();
  if (!GST_EVENT_IS_SERIALIZED(event.get())) return Element::sink_event(std::move(event));
  // A live source sends the others under a lock that it needs to pause, so they must not wait for a sink.
  const bool waits = starts_afresh(event.get()) || type == GST_EVENT_CAPS || type == GST_EVENT_EOS;
  if (!waits && queue_.defer(event)) return true;
  queue_.drain();
  if (starts_afresh(event.get())) queue_.resume();
  if (type == GST_EVENT_EOS) finish();
  const bool sent = push_event(std::move(event));
  if (type == GST_EVENT_FLUSH_STOP) gst_pad_sticky_events_foreach(sink_pad(), restore_tag, src_pad());
  return sent;
}

void CascadeElement::finish() {
  // Even a stream that ends at once must hear that its model is bad.
  cascade_->settle();
  stats_.post(shell(), report());
  const GstFlowReturn flow = queue_.take_flow();
  if (flow == GST_FLOW_NOT_LINKED)
    post_error(Error("the inferred frames go nowhere (not-linked); add a sink", ErrorKind::Pipeline));
  if (flow == GST_FLOW_NOT_NEGOTIATED) {
    post_error(Error("the next elements do not accept the inferred frames (not-negotiated); add videoconvert",
                     ErrorKind::Pipeline));
  }
}

bool CascadeElement::src_event(Event event) {
  // A decoder that heard of late frames would skip some.
  if (event->type == GST_EVENT_QOS && !cascade_->is_live()) return true;
  return Element::src_event(std::move(event));
}

bool CascadeElement::sink_query(GstQuery* query) {
  if (GST_QUERY_IS_SERIALIZED(query)) queue_.drain();
  const bool answered = Element::sink_query(query);
  if (query->type != GST_QUERY_ALLOCATION || cascade_->is_live()) return answered;
  return reserve_frames(query, OutputQueue::kMaxFrames) || answered;
}

bool CascadeElement::src_query(GstQuery* query) {
  if (!Element::src_query(query)) return false;
  if (query->type == GST_QUERY_LATENCY) {
    gboolean live = false;
    GstClockTime min = 0;
    GstClockTime max = 0;
    gst_query_parse_latency(query, &live, &min, &max);
    const GstClockTime ours = latency_.load().count();
    gst_query_set_latency(query, live, min + ours, GST_CLOCK_TIME_IS_VALID(max) ? max + ours : max);
  }
  return true;
}

}  // namespace sinew::gst
