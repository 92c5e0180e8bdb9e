#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/describe/description.h"
#include "core/pose/pose.h"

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
  /// Only this part of the picture is to show in it, for a model that neighbours would distract.
  std::optional<Rect> window;
};

/// One item of an input tensor.
struct Crop {
  Region region;
  Affine tensor_to_upright;
  /// One of the overlapping parts that a picture is searched in.
  bool is_tile = false;
};

/// Which frame something belongs to.
struct FrameStamp {
  /// For filters and ages: always there, and never going backwards between flushes.
  Time time{0};
  /// The buffer's own timestamp.
  std::optional<Time> pts;
  FrameGeometry geometry;
};

/// The middle of the hips, and a point above the head that is as far from it as any part of the body.
using BodyAxis = std::array<Point, 2>;

/// Where a finder saw someone, in upright coordinates. Each landmark model makes its own crop from it.
struct Proposal {
  /// Round all that can be seen of the body.
  Rect box;
  /// If the finder gives one, or joints to derive it from.
  std::optional<BodyAxis> axis;
  float score = 0;
};

/// What a first stage found, for the second to look at.
struct Proposals {
  /// Differs from one search to the next, and is the same while frames repeat one result.
  uint64_t sequence = 0;
  Time time{0};
  /// The upright bounds of the frame that was searched.
  Rect picture;
  /// Best first.
  std::vector<Proposal> people;
  /// More tiles of this search are to come, so someone who is missing may yet be found.
  bool partial = false;
  /// How many people are worth a look while there is no Guidance to say so.
  int max_poses = 1;
  /// The finder's threshold, which gives its scores their scale.
  float min_score = 0.5f;
};

/// Proposals as the second stage's crops.
struct Search {
  Time time{0};
  std::vector<Region> regions;
  /// As in Proposals.
  bool partial = false;
  float min_score = 0.5f;
};

/// The parts of one frame that go into an input tensor.
struct Selection {
  std::vector<Crop> crops;
  /// The search that was taken into account, if any, so that the parser can confirm its tracks.
  std::optional<Search> search;
  /// The crops are one pass of a search in tiles, and not its last.
  bool partial = false;
  /// Nobody asked for these tiles, so what only they show needs stronger evidence.
  bool is_automatic = false;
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
  /// The whole upright picture, squeezed into uint8 [32, 32, 3] (kThumbnailSide) on the host. These are RGB
  /// levels at single points, before any levelling of the exposure. Null if nothing ran, or for no poses.
  Tensor scene;
  /// The same of each crop: all that its tensor shows, and black outside the picture. A finder has none, and
  /// a model that finds everyone in one crop has them four times as wide and high.
  std::vector<Tensor> thumbnails;
};

}  // namespace sinew
