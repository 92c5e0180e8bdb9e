#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "core/pose/offline_smoother.h"
#include "tools/pose/probes.h"

namespace sinew::tools {

/// Holds a recording's frames back until the OfflineSmoother has seen enough of those after them, and sends
/// them on with its poses. So what is drawn is what is written down.
class LookAhead {
 public:
  /// Works at this source pad, whose frames have poses and timestamps, and must outlive its streaming. Unless
  /// `keeps_pixels`, frames go on empty.
  LookAhead(GstPad* pad, int max_poses, bool keeps_pixels);

  /// Whether any frame so far was inferred. From any thread.
  bool has_results() const { return has_results_; }
  /// For a stream that is given up before its end: sends on what is held, and takes no more.
  void close();

 private:
  GstFlowReturn take(GstBuffer* frame);
  GstFlowReturn release();
  void release_all();

  Pad pad_;
  bool keeps_pixels_;
  std::atomic<bool> has_results_ = false;

  std::mutex mutex_;
  OfflineSmoother smoother_;
  std::deque<gst::Buffer> frames_;
  size_t bytes_ = 0;
  bool is_closed_ = false;
};

}  // namespace sinew::tools
