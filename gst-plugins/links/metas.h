#pragma once

#include "core/motion/event.h"
#include "core/stream/cascade.h"
#include "gst-plugins/base/handles.h"

// What rides on a frame from one element to the next. It follows a scale, and from GStreamer 1.28 a flip or a
// crop too. Where the new coordinates cannot be known, it is dropped.

namespace sinew::gst {

/// From `tensorconvert` to `infer`: the inferences that were started for this frame.
struct InputMeta {
  static constexpr const char* kName = "SinewInputMeta";
  std::vector<Cascade::Submission> submissions;
  /// From the pixels of the frame that was converted to those of this one.
  Affine to_frame;
};

/// From `infer`, on every frame.
struct TensorMeta {
  static constexpr const char* kName = "SinewTensorMeta";
  Result result;
  /// Some consumer other than `poseparse` has asked for the tensors.
  bool keep = false;
  /// For checking the names of tensors that might be asked for.
  std::weak_ptr<const Graph> graph;
  std::shared_ptr<FrameCounters> counters;
  /// As in InputMeta.
  Affine to_frame;
};

/// From `poseparse`, on every frame.
struct PoseMeta {
  static constexpr const char* kName = "SinewPoseMeta";
  std::shared_ptr<const PoseSet> poses;
  std::shared_ptr<FrameCounters> counters;
};

/// From each `poseevents` that has rules, on every frame.
struct RulesMeta {
  static constexpr const char* kName = "SinewRulesMeta";
  std::vector<RuleStatus> rules;
  /// From fractions of the upright picture to the pixels of this frame.
  Affine to_frame;
};

/// The payload of the element message that `poseparse` can post for each frame.
struct PoseMessage {
  static constexpr const char* kName = "sinew-poses";
  std::shared_ptr<const PoseSet> poses;
};

/// The buffer must be writable, and is about to leave by `src_pad`.
template <typename Meta>
void attach(GstBuffer* buffer, Meta meta, GstPad* src_pad);

/// In the order in which they were attached.
template <typename Meta>
std::vector<const Meta*> find_all(GstBuffer* buffer);

/// The one attached last, which is the nearest element's, or null.
template <typename Meta>
const Meta* find(GstBuffer* buffer) {
  const auto all = find_all<Meta>(buffer);
  return all.empty() ? nullptr : all.back();
}

/// The buffer must be writable. Null is allowed.
template <typename Meta>
void detach(GstBuffer* buffer, const Meta* meta);

/// The request that the buffer's InputMetas hold for this cascade, or null, and their `to_frame`.
std::pair<std::shared_ptr<Request>, Affine> find_request(GstBuffer* buffer, const Cascade& cascade);

/// The same pixels in a buffer that can take metas.
Buffer with_writable_metas(Buffer buffer, FrameCounters* counters);

}  // namespace sinew::gst
