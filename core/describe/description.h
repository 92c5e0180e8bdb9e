#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/image/convert.h"
#include "core/ops/graph.h"
#include "core/pose/pose.h"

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
  /// Finds regions for a second stage, and no poses.
  Detector,
  /// Finds one pose in each region that it is given.
  TopDown
};

struct Family;

/// What differs between models of one family.
struct DecoderSettings {
  /// The default of ParserOptions::min_score.
  float min_score = 0.5f;
  /// The peaks of heatmaps and SimCC vectors are logits rather than scores.
  bool logits = false;
  /// 2 for a YOLO model that does not score its joints.
  int values_per_joint = 3;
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

  /// A classifier's labels.
  std::vector<std::string> labels;
};

/// Throws if the `.modelinfo` file is faulty, or does not fit the model.
std::shared_ptr<const ModelDescription> describe(const Graph& model);

}  // namespace sinew
