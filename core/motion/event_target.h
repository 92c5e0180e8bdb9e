#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "core/motion/event.h"

namespace sinew {

struct EventTargetOptions {
  /// Told of trouble that the target will try to outlast, such as a broker that is away. Any thread may
  /// call it, until the target is destroyed.
  std::function<void(const std::string&)> warn;
  /// A file that holds something other than events may be replaced.
  bool force = false;
};

/// Where events go. Several streams may share one, from any threads, if their frames have a `stream`.
class EventTarget {
 public:
  virtual ~EventTarget() = default;

  /// Call it before a stream's first frame. The first call decides what becomes of a file's earlier events:
  /// a video's can be made again and are replaced, while a camera's are added to.
  virtual void begin(bool /*is_live*/) {}
  /// Call it for every frame, with or without events, and for each loss of the camera. It never waits for a
  /// network. Throws if a file cannot be written.
  virtual void write(const FrameLabel& frame, std::span<const RuleEvent> events,
                     std::span<const RuleStatus> status) = 0;
  /// Waits for a limited time until all is delivered. Throws if events were dropped or are still waiting.
  virtual void flush() {}
  /// From any thread. While this is set, `flush` returns at once and does not throw.
  virtual void set_interrupted(bool /*is_interrupted*/) {}

  struct Backlog {
    uint64_t queued = 0;
    uint64_t dropped = 0;
  };
  virtual Backlog backlog() const { return {}; }
};

/// A path, or `-` for standard output. `open_event_target` in backends/events.h takes URLs too.
std::unique_ptr<EventTarget> open_event_file(const std::string& path, const EventTargetOptions& options);

}  // namespace sinew
