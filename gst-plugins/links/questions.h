#pragma once

#include <memory>
#include <vector>

#include "gst-plugins/base/handles.h"
#include "gst-plugins/links/parcel.h"

// Our own downstream queries. Whoever can answer one writes into the question.

namespace sinew::gst {

class Gate;

/// From `tensorconvert`: which `infer` elements does it feed? Each adds its gate and leaves the query
/// unanswered, so that a tee goes on to its other branches.
struct GateQuestion {
  static constexpr const char* kName = "sinew-gates";
  std::vector<std::shared_ptr<Gate>> gates;
};

/// From `infer`. Nobody answers: when it returns, every consumer has seen the stream start and has spoken.
struct RollCall {
  static constexpr const char* kName = "sinew-roll-call";
};

/// A question that is asked behind the frames waits, in queues too, until all that was pushed before it has
/// been dealt with. That is safe only before the first frame, while no sink can be blocking.
enum class Timing { AtOnce, BehindTheFrames };

template <typename Question>
Question ask_downstream(GstPad* src_pad, Timing timing, Question asked = {}) {
  // GStreamer has no serialised custom query, so this takes the number after GST_QUERY_CUSTOM's.
  constexpr auto kSerialized = static_cast<GstQueryType>(
      GST_QUERY_MAKE_TYPE(101, GST_QUERY_TYPE_DOWNSTREAM | GST_QUERY_TYPE_SERIALIZED));
  const auto question = std::make_shared<Question>(std::move(asked));
  const Query query(
      gst_query_new_custom(timing == Timing::AtOnce ? GST_QUERY_CUSTOM : kSerialized, wrap_parcel(question)));
  gst_pad_peer_query(src_pad, query.get());
  return std::move(*question);
}

template <typename Question>
Question* question_in(GstQuery* query) {
  return unwrap_parcel<Question>(gst_query_get_structure(query));
}

}  // namespace sinew::gst
