#pragma once

#include <atomic>
#include <functional>

#include "core/stream/settings.h"

namespace sinew {

/// For streams that give no frame rate.
inline constexpr Time kUsualFrameDuration = Time(std::chrono::seconds(1)) / 30;

/// What stays the same from one frame of a stream to the next. Models are planned for it.
struct StreamFormat {
  /// The bounds of the upright picture.
  Rect picture;
  std::optional<Time> frame_duration;
  bool is_live = false;
  /// The device that holds the frames, or null. It is one object for as long as anyone holds it.
  std::shared_ptr<SharedDevice> device;
  /// Others use that device's queue without a lock, so no two streaming threads may run at once.
  bool needs_one_thread = false;
  /// Kernels read the frames as textures.
  bool has_textures = false;

  bool operator==(const StreamFormat&) const = default;
};

/// The work done on frames for one stage, beside that of its model's back end.
struct FrameCounters {
  /// Whole frames copied, such as to draw on one that is not writable.
  std::atomic<uint64_t> copies = 0;
  /// Frames that were in a device's memory and had to be mapped to the host.
  std::atomic<uint64_t> downloads = 0;
  /// Tensor transfers and allocations on the frames' device.
  std::atomic<uint64_t> uploads = 0;
  std::atomic<uint64_t> readbacks = 0;
  std::atomic<uint64_t> allocations = 0;
};

/// The order for small pictures that are made in the same pass over a frame as a tensor.
struct Thumbnails {
  /// One for each. The first shows the whole picture.
  std::vector<Affine> to_stored;
  /// The tensor is to be brightened if the first shows that the picture is dim.
  bool level_exposure = false;
  /// The reader sets this. It gives them on the host, and may be called once the tensor has been used.
  std::function<Tensor()> collect;
};

/// The order to write some crops of a frame into one input tensor.
struct Conversion {
  /// The part of the buffer that is picture.
  Rect visible;
  /// One for each crop.
  std::span<const Affine> tensor_to_stored;
  /// For each crop, the part of the buffer that may show in it. Empty if that is all of it.
  std::span<const Rect> windows;
  Sampling sampling;
  TensorType type;
  /// The back end that will read the tensor.
  std::shared_ptr<Backend> backend;
  /// Tells the stages apart, for a reader that keeps a pool of tensors for each.
  const void* stage = nullptr;
  FrameCounters* counters = nullptr;
  /// Null if none are wanted.
  Thumbnails* thumbnails = nullptr;
};

/// One frame, as it is offered to a cascade. Its pixels are read before the offer returns, or never.
struct Frame {
  FrameStamp stamp;
  StreamFormat format;
  /// Nothing learnt from earlier frames holds for this one, as after a seek.
  bool is_discontinuous = false;
  /// It stands alone: no frame before it counts, and it gets the whole search at once, with no later frame to
  /// confirm its people. Live mode never waits for a result, and so takes it for a video's frame.
  bool is_photo = false;
  InputSettings input;
  /// Where the caller knows people to be, in the buffer's pixels. They replace a finder and the tracks.
  std::optional<std::vector<Rect>> boxes;
  /// Converts the pixels, wherever they lie. The tensor is on the back end's device, or else on the host.
  std::function<Tensor(const Conversion&)> read;
};

}  // namespace sinew
