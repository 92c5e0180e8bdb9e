#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/describe/description.h"

namespace sinew {

/// A turned rectangle in upright coordinates. It may reach outside the picture.
struct Region {
  Point centre;
  float width = 0;
  float height = 0;
  /// Radians, clockwise.
  float angle = 0;
  /// The track that it follows, or zero.
  int track_id = 0;
  /// A detector's confidence in it, or zero.
  float score = 0;
};

/// One item of an input tensor.
struct Crop {
  Region region;
  Affine tensor_to_upright;
};

/// Which frame something belongs to.
struct FrameStamp {
  /// For filters and ages: always there, and never going backwards between flushes.
  Time time{0};
  /// The buffer's own timestamp.
  std::optional<Time> pts;
  FrameGeometry geometry;
};

/// What a first stage found, for the second to look at.
struct Proposals {
  /// Differs from one search to the next, and is the same while frames repeat one result.
  uint64_t sequence = 0;
  Time time{0};
  /// The upright bounds of the frame that was searched.
  Rect picture;
  /// Best first.
  std::vector<Region> regions;
  /// More tiles of this search are to come, so someone who is missing may yet be found.
  bool partial = false;
  /// How many regions are worth a look while there is no Guidance to say so.
  int max_poses = 1;
};

/// The parts of one frame that go into an input tensor.
struct Selection {
  std::vector<Crop> crops;
  /// The search that was taken into account, if any, so that the parser can confirm its tracks.
  std::optional<Proposals> search;
  /// The crops are one pass of a search in tiles, and not its last.
  bool partial = false;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// The immutable result of looking at one frame. With no crops nothing ran, and there are no outputs.
struct Inference {
  uint64_t sequence = 0;
  std::shared_ptr<const ModelDescription> model;
  FrameStamp frame;
  Size input_size;
  Selection selection;
  /// In the model's own layout. `tensor.part(i, crops.size())` belongs to crop i.
  std::vector<NamedTensor> outputs;
};

}  // namespace sinew
