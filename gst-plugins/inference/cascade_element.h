#pragma once

#include "backends/sessions.h"
#include "gst-plugins/inference/output_queue.h"
#include "gst-plugins/inference/properties.h"
#include "gst-plugins/inference/stats.h"
#include "gst-plugins/interop/tensors.h"
#include "gst-plugins/links/metas.h"

namespace sinew::gst {

/// What `infer` and `posedetect` have in common: they own a Cascade, and send frames on with its results.
class CascadeElement : public Element, private Observer {
 public:
  static void add_signals(GstElementClass* shell_class);

 protected:
  CascadeElement(GstElement* shell, const Property<std::string>& model);

  /// Completes the settings that the properties of `infer` and the needs from downstream have given.
  virtual void adjust(Cascade::Settings& /*settings*/) const {}
  /// After a refusal, sets back the properties that `adjust` makes model settings from.
  virtual void restore(const ModelSettings& /*kept*/) {}
  /// Puts the result on a frame that is about to leave.
  virtual void attach_result(const Outgoing& outgoing, TensorMeta meta) = 0;
  /// Each frame and each event leaves through these, in order.
  virtual GstFlowReturn push_frame(Buffer frame) { return push(std::move(frame)); }
  virtual bool push_event(Event event) { return gst_pad_push_event(src_pad(), event.release()); }
  /// For GstTensorMeta: by default, the ids in the `.modelinfo` file.
  virtual TensorLabels labels_of(const LoadedModel& model) const;

  const std::shared_ptr<Cascade>& cascade() const { return cascade_; }
  /// In live mode the frame leaves at once, and otherwise when its result is there.
  GstFlowReturn send(Outgoing outgoing);
  /// Gives the cascade its settings anew.
  void configure();

  void start() override;
  void stop() override;
  bool sink_event(Event event) override;
  bool sink_query(GstQuery* query) override;
  bool src_query(GstQuery* query) override;

 private:
  void interrupt() override { queue_.flush(); }
  void release() override { cascade_->wait_until_idle(); }
  bool src_event(Event event) override;
  void property_changed(const PropertySpec& property) override;
  void before_reading(const PropertySpec& property) const override;
  void needs_changed() override;
  GstStructure* report() const override { return stats_of(*cascade_, missed_frames_); }

  void on_error(const std::exception& error) override { post_error(error); }
  void on_warning(const Error& warning) override { post_warning(warning); }
  void on_refusal(const ModelSettings& refused, const ModelSettings& kept) override;
  void on_choice(const std::string& entry) override;
  void on_plan(const StagePlan& plan) override;

  GstFlowReturn push_with_result(Outgoing outgoing);
  void announce_latency();
  void finish();

  const Property<std::string>& model_;
  const std::shared_ptr<Cascade> cascade_;
  OutputQueue queue_;
  std::atomic<int> generation_ = 0;
  /// Frames that came before any converter knew of this element.
  std::atomic<uint64_t> missed_frames_ = 0;
  std::atomic<Time> latency_{Time(0)};
  /// Belongs to whichever thread pushes frames.
  StatsPoster stats_;
};

}  // namespace sinew::gst
