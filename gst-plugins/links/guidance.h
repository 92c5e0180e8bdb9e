#pragma once

#include <condition_variable>
#include <mutex>

#include "core/pose/parser.h"
#include "gst-plugins/links/questions.h"

// How the last `poseparse` tells the converters upstream where the people that it follows are.

namespace sinew::gst {

/// What a parser knows, and how far it has come. Any thread may call it.
class Bulletin {
 public:
  struct News {
    std::shared_ptr<const Guidance> guidance;
    /// The newest frame that it has parsed.
    std::optional<Time> parsed;
    /// The result of pushing that frame. Empty while the push lasts.
    std::optional<GstFlowReturn> flow = GST_FLOW_OK;

    bool operator==(const News&) const = default;
  };

  void post(News news);
  void post_flow(GstFlowReturn flow);
  News read() const;
  /// Returns sooner if there is other news than `known`.
  void wait(const News& known, Time limit) const;

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  News news_;
};

/// Asked at once: a serialised query would stall behind a tee, in any branch that has prerolled.
struct GuidanceQuestion {
  static constexpr const char* kName = "sinew-guidance";
  /// The `infer` whose branch is meant. Null once the question has passed it.
  const Gate* gate = nullptr;
  /// Set by each `infer` on the way: whether it holds frames, and whether it is flushing or has stopped.
  bool under_way = false;
  bool stopped = false;
  std::shared_ptr<const Bulletin> bulletin;
  Bulletin::News news;
};

struct GuidanceAnswer {
  std::shared_ptr<const Guidance> guidance;
  /// The frame that was waited for never reached the parser.
  bool lost = false;
};

/// With a `frame`, first waits until the parser has seen it, for as long as it may still be on its way.
GuidanceAnswer ask_for_guidance(GstPad* src_pad, const Gate* gate, std::optional<Time> frame);

}  // namespace sinew::gst
