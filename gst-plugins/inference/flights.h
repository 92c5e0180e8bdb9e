#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "gst-plugins/inference/gate.h"

namespace sinew::gst {

/// One frame's passage through `infer`.
struct Flight {
  FrameStamp stamp;
  /// Held in every-frame mode only.
  Buffer frame;
  /// Empty if the frame is not inferred.
  Request request;
  Job job;
  bool finished = false;
  /// Flushed. It stays listed until the session is done with its job.
  bool abandoned = false;
  /// In place of a frame, an event that keeps its place between two.
  Event event;
};

/// The frames and inferences under way, which land in the order in which they set off. Any thread may call
/// it.
class Flights {
 public:
  /// The most frames that `infer` holds: one being inferred, and one being pushed or waiting its turn.
  static constexpr int kMaxFrames = 2;

  /// Submits the request, if it has anything to infer. With a frame, it first waits for room.
  GstFlowReturn launch(const FrameStamp& stamp, Request request, Buffer frame);

  /// Takes the event if it must follow frames that are held. It never waits.
  bool defer(Event& event);

  /// Lets a back end on GStreamer's own queue submit one slice. It never waits.
  void pump();

  /// The oldest flight if it has finished, or null. It never waits.
  std::unique_ptr<Flight> try_land();
  /// Waits for the oldest flight. Null once the flow has stopped. Its frame counts as held until `pushed`.
  std::unique_ptr<Flight> land();
  void pushed(GstFlowReturn flow);

  /// Waits until every frame has been pushed, or the flow has stopped.
  void drain();
  bool holds_frames();
  bool has_stopped();
  /// Why pushing stopped, if `launch` has not had the chance to tell upstream.
  GstFlowReturn untold_flow();
  /// Ends every wait. Frames are dropped, and results that are still to come will be.
  void flush();
  void resume();
  /// Flushes, and waits until no session refers to a job of ours.
  void wait_until_idle();

 private:
  std::unique_ptr<Flight> pop_finished();
  std::shared_ptr<Backend> backend_to_pump() const;
  void abandon_all();
  int frames_held() const;
  template <typename Condition>
  void wait_pumping(std::unique_lock<std::mutex>& lock, Condition condition);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::unique_ptr<Flight>> flights_;
  bool pushing_ = false;
  GstFlowReturn flow_ = GST_FLOW_FLUSHING;
  GstFlowReturn untold_ = GST_FLOW_OK;
};

}  // namespace sinew::gst
