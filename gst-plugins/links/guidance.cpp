#include "gst-plugins/links/guidance.h"

namespace sinew::gst {
namespace {

constexpr Time kAskEvery = std::chrono::milliseconds(100);
/// How often nobody may know of a frame before it counts as lost. In between, it may be in a queue.
constexpr int kPatience = 30;

}  // namespace

void Bulletin::post(News news) {
  const std::lock_guard lock(mutex_);
  news_ = std::move(news);
  changed_.notify_all();
}

void Bulletin::post_flow(GstFlowReturn flow) {
  const std::lock_guard lock(mutex_);
  news_.flow = flow;
  changed_.notify_all();
}

Bulletin::News Bulletin::read() const {
  const std::lock_guard lock(mutex_);
  return news_;
}

void Bulletin::wait(const News& known, Time limit) const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, limit, [&] { return news_ != known; });
}

GuidanceAnswer ask_for_guidance(GstPad* src_pad, const Gate* gate, std::optional<Time> frame) {
  for (int unaccounted = 0;;) {
    const auto answer = ask_downstream<GuidanceQuestion>(src_pad, Timing::AtOnce, {.gate = gate});
    const Bulletin::News& news = answer.news;
    const bool stopped = answer.stopped || news.flow.value_or(GST_FLOW_OK) != GST_FLOW_OK;
    if (!answer.bulletin || stopped || news.parsed >= frame) return {news.guidance};
    unaccounted = answer.under_way || !news.flow ? 0 : unaccounted + 1;
    if (unaccounted > kPatience) return {news.guidance, true};
    answer.bulletin->wait(news, kAskEvery);
  }
}

}  // namespace sinew::gst
