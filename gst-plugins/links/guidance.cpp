#include "gst-plugins/links/guidance.h"

namespace sinew::gst {
namespace {

constexpr Time kAskEvery = std::chrono::milliseconds(100);
/// How often nobody may know of a frame before it counts as lost. In between, it may be in a queue.
constexpr int kPatience = 30;

struct Sinks {
  bool one_is_paused = false;
  bool one_awaits_a_frame = false;
};

gboolean survey_sinks(GstPad* src_pad, gpointer result) {
  const Object<GstPad> peer(gst_pad_get_peer(src_pad));
  if (!peer) return false;
  const Object<GstElement> element(gst_pad_get_parent_element(peer.get()));
  if (!element || GST_IS_BIN(element.get()) || !GST_OBJECT_FLAG_IS_SET(element.get(), GST_ELEMENT_FLAG_SINK))
    return gst_pad_forward(peer.get(), survey_sinks, result);
  GstState state{};
  const bool awaits = gst_element_get_state(element.get(), &state, nullptr, 0) == GST_STATE_CHANGE_ASYNC;
  static_cast<Sinks*>(result)->one_awaits_a_frame |= awaits;
  static_cast<Sinks*>(result)->one_is_paused |= !awaits && state == GST_STATE_PAUSED;
  return false;
}

/// Behind a tee, a paused sink may hold up the parser until another sink has had a frame that is yet to come.
bool starves_a_branch(GstPad* src_pad) {
  Sinks sinks;
  survey_sinks(src_pad, &sinks);
  return sinks.one_is_paused && sinks.one_awaits_a_frame;
}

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
    const bool is_coming = news.flow ? answer.under_way : !starves_a_branch(src_pad);
    unaccounted = is_coming ? 0 : unaccounted + 1;
    if (unaccounted > kPatience) return {news.guidance, true};
    answer.bulletin->wait(news, kAskEvery);
  }
}

}  // namespace sinew::gst
