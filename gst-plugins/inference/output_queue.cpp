#include "gst-plugins/inference/output_queue.h"

#include <utility>

namespace sinew::gst {

GstFlowReturn OutputQueue::add(Outgoing frame) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !is_open_ || held() < kMaxFrames; });
  if (flow_ != GST_FLOW_OK) {
    is_told_ = true;
    return is_open_ ? std::exchange(flow_, GST_FLOW_OK) : flow_;
  }
  items_.push_back(std::move(frame));
  lock.unlock();
  gst_pad_start_task(
      src_pad_, [](gpointer self) { static_cast<OutputQueue*>(self)->send_next(); }, this, nullptr);
  return GST_FLOW_OK;
}

bool OutputQueue::defer(Event& event) {
  const std::lock_guard lock(mutex_);
  if (!is_open_ || held() == 0) return false;
  items_.push_back({.event = std::move(event)});
  return true;
}

void OutputQueue::send_next() {
  std::unique_lock lock(mutex_);
  // A task that waited here would hold the lock that the pad needs to shut down.
  if (items_.empty()) {
    gst_pad_pause_task(src_pad_);
    return;
  }
  Outgoing item = std::move(items_.front());
  items_.pop_front();
  is_sending_ = true;
  lock.unlock();
  const GstFlowReturn flow = send_(std::move(item));

  lock.lock();
  is_sending_ = false;
  if (is_open_ && flow != GST_FLOW_OK) {
    flow_ = flow;
    is_told_ = false;
    // An unlinked pad may be linked again, so that alone stops nothing here.
    is_open_ = flow == GST_FLOW_NOT_LINKED;
    if (!is_open_) items_.clear();
  }
  changed_.notify_all();
}

void OutputQueue::drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !is_open_ || held() == 0; });
}

GstFlowReturn OutputQueue::take_flow() {
  const std::lock_guard lock(mutex_);
  return std::exchange(is_told_, true) ? GST_FLOW_OK : flow_;
}

void OutputQueue::flush() {
  const std::lock_guard lock(mutex_);
  is_open_ = false;
  flow_ = GST_FLOW_FLUSHING;
  items_.clear();
  changed_.notify_all();
}

void OutputQueue::resume() {
  flush();
  gst_pad_pause_task(src_pad_);
  const std::lock_guard lock(mutex_);
  is_open_ = true;
  flow_ = GST_FLOW_OK;
}

}  // namespace sinew::gst
