#pragma once

#include <condition_variable>
#include <deque>

#include "core/stream/stage.h"
#include "gst-plugins/base/handles.h"

namespace sinew::gst {

/// A frame on its way out of an element, or an event that keeps its place between two.
struct Outgoing {
  Buffer frame;
  /// Null if no converter knew of the element yet.
  std::shared_ptr<Request> request;
  /// From the pixels of the frame that was converted to those of this one.
  Affine to_frame;
  /// The stream's tag when the frame came.
  std::optional<Orientation> orientation;
  Event event;
};

/// In every-frame mode, holds frames while they are inferred, so that upstream can decode the next one
/// meanwhile. A task on the source pad sends them on in order. Any thread may call it.
class OutputQueue {
 public:
  /// One that is being inferred, and one that is being pushed or waits its turn.
  static constexpr int kMaxFrames = 2;

  /// `send` runs on the task, and must not throw.
  OutputQueue(GstPad* src_pad, std::function<GstFlowReturn(Outgoing)> send)
      : src_pad_(src_pad), send_(std::move(send)) {}

  /// Waits for room. Gives the result of sending the frames before it.
  GstFlowReturn add(Outgoing frame);
  /// Takes the event if it must follow frames that are held. It never waits.
  bool defer(Event& event);
  /// Waits until all has been sent, or the flow has stopped.
  void drain();
  /// Why sending stopped, if `add` has not had the chance to tell upstream.
  GstFlowReturn take_flow();

  /// Ends every wait, and drops what is held.
  void flush();
  /// Waits for the task to rest, and takes frames again.
  void resume();

 private:
  void send_next();
  size_t held() const { return items_.size() + is_sending_; }

  GstPad* src_pad_;
  std::function<GstFlowReturn(Outgoing)> send_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Outgoing> items_;
  bool is_sending_ = false;
  bool is_open_ = false;
  GstFlowReturn flow_ = GST_FLOW_FLUSHING;
  /// Upstream has been told of `flow_`.
  bool is_told_ = false;
};

}  // namespace sinew::gst
