#pragma once

#include "core/stream/cascade.h"
#include "gst-plugins/base/handles.h"

namespace sinew::gst {

/// The `stats` property. A finder's figures have names that start with `detector-`. `missed` counts the
/// frames that passed the element without being submitted.
GstStructure* stats_of(const Cascade& cascade, uint64_t missed);

/// Posts `sinew-stats` messages, but lets none pile up on a bus that nobody reads.
class StatsPoster {
 public:
  /// An interval of zero means never.
  bool is_due(std::chrono::milliseconds interval, GstElement* element) const;
  void post(GstElement* element, GstStructure* stats);

 private:
  std::chrono::steady_clock::time_point posted_ = std::chrono::steady_clock::now();
  /// Expires when the last message has been freed.
  std::weak_ptr<void> message_;
};

}  // namespace sinew::gst
