#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "core/stream/settings.h"
#include "gst-plugins/base/handles.h"

// Needs travel upstream as events, because behind a tee a query would stop at the first answer.

namespace sinew::gst {

/// Replaces what was asked for from this pad before. If threads send at once, the newest needs come last.
/// False if nobody has heard them.
bool send_needs(GstPad* sink_pad, const std::function<Needs()>& current_needs);
/// Whether a consumer should say its needs on seeing this event.
bool needs_are_due(const GstEvent* event);
/// Returns when every consumer downstream has seen the stream start, and so has said its needs. It waits in
/// queues, which is safe only before the first frame, while no sink can be blocking.
void wait_for_needs(GstPad* src_pad);

/// The needs of every consumer that has spoken. Any thread may call it.
class NeedsBook {
 public:
  /// False if the event is not about needs.
  bool note(GstEvent* event);
  /// Forgets the consumers that have left the pipeline. True if there were any.
  bool forget_departed();
  bool empty() const;
  Needs merged() const;
  void clear();

 private:
  mutable std::mutex mutex_;
  std::map<Object<GstPad>, Needs> by_consumer_;
};

}  // namespace sinew::gst
