#include <atomic>
#include <memory>
#include <optional>
#include <utility>

#include "backends/events.h"
#include "core/motion/angles.h"
#include "core/motion/rules.h"
#include "gst-plugins/element/frame_labeller.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

const auto kRules = text_property("rules", "A file of zones, lines, repetitions and falls to watch for");
const auto kEvents = text_property("events", "Where events go: a path, -, or mqtt://HOST:PORT/TOPIC");
const auto kAngles = flag_property("angles", "Give each pose its joint and segment angles", false);
const auto kStreamId = text_property("stream-id", "A name for this stream, written in every event");
const auto kPostEvents = flag_property("post-messages", "Post each event as a sinew-event message", true);
const auto kEventStats =
    structure_property("stats", "How many events there were, and what has become of them");

GstStructure* structure_of(const RuleEvent& event, const FrameLabel& label) {
  const auto clock_time = [](std::optional<Time> time) -> GstClockTime {
    return time ? time->count() : GST_CLOCK_TIME_NONE;
  };
  GstStructure* content = gst_structure_new("sinew-event", "event", G_TYPE_STRING, event.event.c_str(),
                                            "rule", G_TYPE_STRING, event.rule.c_str(), "id", G_TYPE_INT,
                                            event.id, "pts", G_TYPE_UINT64, clock_time(event.pts), nullptr);
  gst_structure_set(content, "json", G_TYPE_STRING, event_json_line(event, label).c_str(), nullptr);
  return content;
}

class PoseEvents final : public Element {
 public:
  using Element::Element;

 private:
  void start() override {
    event_count_ = 0;
    load_rules();
    open_target();
  }

  void interrupt() override { set_interrupted(true); }

  void stop() override {
    monitor_.reset();
    last_label_ = {};
    labeller_.reset();
    begun_.reset();
    replace_target(nullptr);
  }

  /// A start that has failed is followed by no stop.
  void release() override { stop(); }

  void property_changed(const PropertySpec& property) override {
    try {
      if (&property == &kRules) load_rules();
      if (&property == &kEvents) open_target();
    } catch (const Error& error) {
      const auto lock = lock_properties();
      set(kRules, rules_path_);
      set(kEvents, target_name_);
      post_warning(Error(concat(error.what(), "\nCarrying on with the old value of ", property.name),
                         ErrorKind::Settings));
    }
  }

  /// Tools print the properties that they read, so a password is moved out of their reach first.
  void before_reading(const PropertySpec& property) const override {
    const auto lock = lock_properties();
    const std::string value = get(kEvents);
    if (&property != &kEvents || value.find('@') == std::string::npos || value == public_event_target(value))
      return;
    secret_target_ = value;
    of(shell()).set(kEvents, public_event_target(value));
  }

  GstStructure* report() const override {
    const std::shared_ptr<EventTarget> current = target();
    const EventTarget::Backlog backlog = current ? current->backlog() : EventTarget::Backlog();
    return gst_structure_new("sinew-event-stats", "events", G_TYPE_UINT64, event_count_.load(), "queued",
                             G_TYPE_UINT64, backlog.queued, "dropped", G_TYPE_UINT64, backlog.dropped,
                             nullptr);
  }

  bool sink_event(Event event) override {
    if (event->type == GST_EVENT_FLUSH_START || event->type == GST_EVENT_FLUSH_STOP)
      set_interrupted(event->type == GST_EVENT_FLUSH_START);
    // The end of the stream goes on even after an error, so that a muxer finishes its file.
    if (event->type == GST_EVENT_EOS) guarded(false, [&] { return finish(), true; });
    return Element::sink_event(std::move(event));
  }

  GstFlowReturn chain(Buffer frame) override {
    const PoseMeta* found = find<PoseMeta>(frame.get());
    if (!found) {
      fail(ErrorKind::Pipeline,
           "frames reach poseevents without poses; put posedetect or poseparse before it, with no flip or "
           "crop "
           "between them");
    }
    PoseMeta meta = *found;
    last_label_ = labeller_.timed_label(frame.get());
    last_label_.stream = get(kStreamId);
    const FrameGeometry geometry = geometry_of(last_label_);
    take_new_rules();
    std::vector<RuleStatus> status = deliver(monitor_->update(last_label_, *meta.poses));

    const bool adds_angles = get(kAngles) && !meta.poses->poses.empty();
    if (adds_angles || !status.empty()) frame = with_writable_metas(std::move(frame), meta.counters.get());
    if (adds_angles) {
      auto measured = std::make_shared<PoseSet>(*meta.poses);
      add_angles(*measured, geometry);
      meta.poses = std::move(measured);
      detach(frame.get(), find<PoseMeta>(frame.get()));
      attach(frame.get(), std::move(meta), src_pad());
    }
    if (!status.empty()) {
      const Rect bounds = geometry.upright_bounds();
      const Affine to_frame = geometry.upright_to_stored() * Affine::scale(bounds.width, bounds.height);
      attach(frame.get(), RulesMeta{std::move(status), to_frame}, src_pad());
    }
    return push(std::move(frame));
  }

  /// Gives where the rules stand afterwards.
  std::vector<RuleStatus> deliver(const std::vector<RuleEvent>& events) {
    std::vector<RuleStatus> status = monitor_->status();
    event_count_ += events.size();
    if (const std::shared_ptr<EventTarget> current = target()) {
      if (std::exchange(begun_, current).lock() != current) current->begin(labeller_.is_live());
      current->write(last_label_, events, status);
    }
    for (const RuleEvent& event : events) {
      GST_DEBUG_OBJECT(shell(), "%s: %s of person %d", event.rule.c_str(), event.event.c_str(), event.id);
      if (get(kPostEvents))
        gst_element_post_message(
            shell(), gst_message_new_element(GST_OBJECT(shell()), structure_of(event, last_label_)));
    }
    return status;
  }

  void finish() {
    if (monitor_) deliver(monitor_->finish());
    if (const std::shared_ptr<EventTarget> current = target()) current->flush();
  }

  void load_rules() {
    const std::string path = get(kRules);
    Rules rules = path.empty() ? Rules() : Rules::load(path);
    const auto lock = lock_properties();
    rules_path_ = path;
    new_rules_ = std::move(rules);
  }

  void take_new_rules() {
    const auto lock = lock_properties();
    if (const std::optional<Rules> rules = std::exchange(new_rules_, std::nullopt)) monitor_.emplace(*rules);
  }

  void open_target() {
    auto lock = lock_properties();
    std::string name = get(kEvents);
    if (!secret_target_.empty() && name == public_event_target(secret_target_)) name = secret_target_;
    if (target_ && name == target_name_) return;
    lock.unlock();
    const auto warn = [this](const std::string& text) { post_warning(Error(text, ErrorKind::Device)); };
    replace_target(name.empty() ? nullptr : open_event_target(name, {.warn = warn}), name);
  }

  /// The old target says goodbye to its broker after the lock is released.
  void replace_target(std::shared_ptr<EventTarget> target, const std::string& name = "") {
    const auto lock = lock_properties();
    target_.swap(target);
    target_name_ = name;
  }

  std::shared_ptr<EventTarget> target() const {
    const auto lock = lock_properties();
    return target_;
  }

  void set_interrupted(bool is_interrupted) {
    if (const std::shared_ptr<EventTarget> current = target()) current->set_interrupted(is_interrupted);
  }

  // The properties' lock guards these.
  std::string rules_path_;
  std::optional<Rules> new_rules_;
  std::string target_name_;
  mutable std::string secret_target_;
  std::shared_ptr<EventTarget> target_;

  // These belong to the streaming thread.
  FrameLabeller labeller_{*this};
  FrameLabel last_label_;
  std::optional<Monitor> monitor_;
  std::weak_ptr<EventTarget> begun_;
  std::atomic<uint64_t> event_count_ = 0;
};

}  // namespace

const ElementSpec& poseevents_spec() {
  static const ElementSpec spec{
      .name = "poseevents",
      .type_name = "SinewPoseEvents",
      .title = "Pose events",
      .classification = "Filter/Analyzer/Video",
      .description = "Measures angles, and reports zones, lines, repetitions and falls",
      .sink_caps = kAnyVideoCaps,
      .properties = {&kRules, &kEvents, &kAngles, &kStreamId, &kPostEvents, &kEventStats},
      .create = create_element<PoseEvents>};
  return spec;
}

}  // namespace sinew::gst
