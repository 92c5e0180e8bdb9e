#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/describe/skeleton.h"
#include "core/image/convert.h"
#include "core/ops/graph.h"

namespace sinew {

/// How to feed pictures to one input of a model.
struct ImageInput {
  std::string name;
  DType dtype = DType::Float32;
  int channels = 3;
  /// The model takes [N, C, H, W].
  bool channels_first = false;
  /// A side is zero where the model leaves it free.
  Size fixed_size;
  Fit fit = Fit::Letterbox;
  Placement placement = Placement::Centre;
  Sampling sampling;

  /// Free sides are `side_step * n + side_extra`. By default they are `default_size`, or else follow the
  /// picture's shape with the longer at `default_side`, or else are the picture's own.
  std::optional<Size> default_size;
  int default_side = 0;
  int side_step = 1;
  int side_extra = 0;

  /// The tensor's size for a picture of these bounds. Throws if the model cannot take `requested`.
  Size size_for(const Rect& picture, std::optional<Size> requested) const;
};

/// What a pose model looks at and what it gives, which settles how its elements work together.
enum class Role {
  /// Not a pose model that Sinew knows.
  None,
  /// Finds everyone in the whole picture.
  WholePicture,
  /// Finds one person, and is then given a crop that follows them.
  Follower,
  /// A finder: it tells a second stage where the people are.
  Detector,
  /// Finds one pose in each region that it is given.
  TopDown
};

struct Family;

/// Where the cells of a heatmap lie on the input.
enum class HeatmapAlignment {
  /// Each cell is in the middle of the pixels that it covers.
  Centre,
  /// Each cell is on the first pixel that it covers, as MSRA's and DARK's training targets have it.
  FirstPixel,
  /// The first and last cells are on the first and last pixels, as UDP's training targets have it.
  Corners
};

/// What an SSD needs to turn its offsets into boxes.
struct Anchors {
  /// float32 rows of centre y, centre x, height and width, as shares of the input's sides.
  Tensor boxes;
  /// What each of the four offsets is divided by.
  std::array<float, 4> scales{1, 1, 1, 1};
  /// The columns of scores that come before the first class.
  int background_classes = 0;
};

/// The value of a stored integer is `scale * (stored - zero_point)`.
struct Dequantization {
  float scale = 1;
  float zero_point = 0;
};

/// What differs between models of one family.
struct DecoderSettings {
  /// The default of ParserOptions::min_score.
  float min_score = 0.5f;
  /// The peaks of heatmaps and SimCC vectors are logits rather than scores.
  bool logits = false;
  /// 2 for a YOLO model that does not score its joints.
  int values_per_joint = 3;
  /// Which of an object detector's classes is people.
  int person_class = 0;
  Anchors anchors;
  /// For the pose and mask tensors that are quantised.
  std::map<std::string, Dequantization> dequantization;
};

/// What the file itself does not say about a model: from the table of known families, then from the
/// `.modelinfo` file beside it.
struct ModelDescription {
  std::string path;
  std::vector<ImageInput> image_inputs;
  /// The model's outputs, or the tensors at which a known model is cut.
  std::vector<std::string> default_outputs;

  Role role = Role::None;
  std::string family;
  /// The family's row in the table. Null with Role::None.
  const Family* recipe = nullptr;
  DecoderSettings settings;
  std::shared_ptr<const Skeleton> skeleton;
  std::vector<std::string> pose_tensors;
  /// Needed for masks, beyond `pose_tensors`. Empty if the model gives none.
  std::vector<std::string> mask_tensors;
  /// With Role::None: what was found, and what to do about it.
  std::string why_not_pose;

  /// A classifier's or an object detector's labels.
  std::vector<std::string> labels;
};

/// Throws if the `.modelinfo` file is faulty, or does not fit the model.
std::shared_ptr<const ModelDescription> describe(const Graph& model);

/// The model as the first of two stages, which has Role::Detector. Throws for one that cannot find people.
std::shared_ptr<const ModelDescription> as_finder(const std::shared_ptr<const ModelDescription>& model);

}  // namespace sinew
