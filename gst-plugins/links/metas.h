#pragma once

#include <atomic>
#include <memory>

#include "core/pose/inference.h"
#include "gst-plugins/base/handles.h"

// What rides on a frame from one element to the next. All of it survives a copy or a scale, and is dropped
// by a flip or a crop, after which it would be wrong.

namespace sinew {
class Backend;
}

namespace sinew::gst {

class Gate;
struct Request;

/// Counted by every element of a chain, and reported by its `infer`.
struct FrameCounters {
  /// Whole frames copied, such as to draw on one that is not writable.
  std::atomic<uint64_t> copies = 0;
  /// Frames that were in a device's memory and had to be mapped to the host.
  std::atomic<uint64_t> downloads = 0;
  /// Tensor transfers and allocations on the frames' device, beside those of the model's back end.
  std::atomic<uint64_t> uploads = 0;
  std::atomic<uint64_t> readbacks = 0;
  std::atomic<uint64_t> allocations = 0;
};

/// From `tensorconvert` to the `infer` that owns `gate`, or with none to any that it does not know yet.
struct InputMeta {
  static constexpr const char* kName = "SinewInputMeta";
  const Gate* gate = nullptr;
  FrameStamp frame;
  /// Null when this frame is not to be inferred.
  std::shared_ptr<Request> request;
};

/// From `infer`, on every frame.
struct TensorMeta {
  static constexpr const char* kName = "SinewTensorMeta";
  FrameStamp frame;
  /// The newest result, which in live mode comes from an earlier frame. Null before the first.
  std::shared_ptr<const Inference> inference;
  /// Null until the model has loaded.
  std::shared_ptr<const ModelDescription> model;
  /// Someone other than `poseparse` has asked for tensors.
  bool keep = false;
  std::shared_ptr<FrameCounters> counters;
  /// The one that computed the result. Outputs that only `tensorvideo` wants may still be on its device.
  std::shared_ptr<Backend> backend;
  /// How much older the result is than the timestamps say, because a live source has stalled.
  Time hidden_age{0};
};

/// From a first-stage `poseparse` to the second stage's `tensorconvert`.
struct ProposalMeta {
  static constexpr const char* kName = "SinewProposalMeta";
  std::shared_ptr<const Proposals> proposals;
};

/// From `poseparse`, on every frame.
struct PoseMeta {
  static constexpr const char* kName = "SinewPoseMeta";
  std::shared_ptr<const PoseSet> poses;
  std::shared_ptr<FrameCounters> counters;
};

/// The buffer must be writable.
template <typename Meta>
void attach(GstBuffer* buffer, Meta meta);

/// In the order in which they were attached.
template <typename Meta>
std::vector<const Meta*> find_all(GstBuffer* buffer);

/// The one attached last, which is the nearest element's, or null.
template <typename Meta>
const Meta* find(GstBuffer* buffer) {
  const auto all = find_all<Meta>(buffer);
  return all.empty() ? nullptr : all.back();
}

/// The buffer must be writable.
template <typename Meta>
void detach(GstBuffer* buffer, const Meta* meta);

/// What a scaler does to the coordinates in a frame. If the picture's shape changes, it is taken to add bars,
/// as videoscale does by default: nothing tells a meta which was done.
Affine scale_between(const FrameGeometry& from, const FrameGeometry& to);

/// The same pixels in a buffer that can take metas.
Buffer with_writable_metas(Buffer buffer, FrameCounters* counters);

/// Copies the metas that do not depend on where the pixels lie.
void copy_content_metas(GstBuffer* from, GstBuffer* to);

}  // namespace sinew::gst
