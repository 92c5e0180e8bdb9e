#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "gst-plugins/inference/loader.h"
#include "gst-plugins/links/metas.h"

namespace sinew::gst {

/// Permission to infer one frame. Converters fill it in, and `infer` takes it.
struct Request {
  std::shared_ptr<const Setup> setup;
  /// In live mode the gate admits no other frame while this is held, even if the frame is dropped on its way.
  std::shared_ptr<void> turn;
  std::optional<Selection> selection;
  /// One for each of the setup's inputs.
  std::vector<Tensor> inputs;
  /// A GPU failed to convert the frame.
  std::exception_ptr error;
};

/// The part of an `infer` that its converters talk to. It decides which frames are worth converting, and for
/// what. Any thread may call it, and it may outlive its element.
class Gate {
 public:
  struct Pace {
    /// Every nth frame.
    int interval = 1;
    /// Inferences a second of stream time. Zero means no limit.
    double max_rate = 0;
  };

  struct Input {
    FrameStamp stamp;
    /// Empty if the frame is not to be inferred.
    Request request;
    /// False if no converter knew of this gate.
    bool is_ours = false;
  };

  void open(Reporter reporter);
  void close();
  bool is_open() const { return open_; }

  /// The wish's picture and source are ignored, as they come with the frames.
  void configure(Wish wish, Pace pace);
  void set_live(bool live) { live_ = live; }
  bool live() const { return live_; }
  bool mirrored() const;
  /// As FrameSource has it, for the newest frame.
  bool needs_one_thread() const { return needs_one_thread_; }
  /// Makes the next frame due, as after a seek.
  void restart_pace();

  /// Null if this frame is not to be inferred. In every-frame mode it waits for the model to load.
  std::shared_ptr<Request> admit(const FrameStamp& frame, const FrameSource& source);
  /// Takes what the converters have put on a writable frame. Throws if they have left an input unfed.
  Input take_input(GstBuffer* frame) const;

  const Loader& loader() const { return loader_; }
  std::shared_ptr<FrameCounters> counters() const;

 private:
  bool is_due(Time time) const;

  Loader loader_;
  std::atomic<bool> open_ = false;
  std::atomic<bool> live_ = false;
  std::atomic<bool> needs_one_thread_ = false;

  mutable std::mutex mutex_;
  Wish wish_;
  Pace pace_;
  std::weak_ptr<void> turn_;
  std::optional<int> frames_since_admission_;
  std::optional<Time> next_admission_;
  std::shared_ptr<FrameCounters> counters_ = std::make_shared<FrameCounters>();
};

}  // namespace sinew::gst
