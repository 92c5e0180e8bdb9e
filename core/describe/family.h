#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/describe/description.h"

namespace sinew {

/// Sides of a HeadPattern's shapes: one of any length, and one whose length is the number of joints.
inline constexpr int64_t kAnySide = -1;
inline constexpr int64_t kJointSide = -2;

/// How to tell one of a family's tensors.
struct HeadPattern {
  /// What a `.modelinfo` file calls it.
  std::string_view id;
  std::vector<Shape> shapes;
  /// Parts of the names that publishers give it.
  std::vector<std::string_view> names;
  /// Its shape alone says too little.
  bool needs_name = false;
};

/// Each is in core/pose/decoders.
enum class Decoder {
  BlazePose,
  BlazePoseDetector,
  FaceDetector,
  FaceMesh,
  HandLandmarks,
  HandRecrop,
  Heatmaps,
  MmDeploy,
  MoveNet,
  MoveNetMultiPose,
  PalmDetector,
  PoseNet,
  Rtmo,
  SimCc,
  Ssd,
  Yolo,
  YoloPose,
  Yolox
};

/// How the crops that a landmark model was trained on are placed round a person.
enum class Framing {
  /// Upright, round the person's box.
  Box,
  /// Centred on the hips, and turned so that the spine is upright.
  Spine,
  /// Upright, and centred on the hips once they are known.
  Torso
};

enum class PartKind { Hands, Face };

/// A finder searches a picture for parts, a refiner corrects a rough crop of one, and the last finds its
/// joints.
enum class PartStep { Finder, Refiner, Landmarks };

struct PartRole {
  PartKind kind = PartKind::Hands;
  PartStep step = PartStep::Landmarks;

  bool operator==(const PartRole&) const = default;
};

/// Models that are fed and decoded alike. A family has a row for each form that it is exported in.
struct Family {
  std::string_view name;
  Role role = Role::None;
  std::vector<HeadPattern> heads;
  std::optional<HeadPattern> mask;
  /// The heads are the inputs of this custom operator, where a model has it.
  std::string_view cut_before;
  /// A model that has this key in its metadata is of the family exactly if it has this value.
  std::pair<std::string, std::string> metadata;
  /// Tells the family from another whose outputs are alike. A `.modelinfo` file overrules it.
  bool (*has_layers)(const Graph&) = nullptr;
  /// Only a `.modelinfo` file can tell that a model is of this family.
  bool only_when_named = false;

  /// Unless the model says otherwise.
  int joints = 17;
  bool is_3d = false;
  /// Each pose comes with a box round the whole person.
  bool gives_boxes = false;
  /// Its score for a person comes from a head of its own, rather than from how well it placed the joints.
  bool scores_presence = false;
  float min_score = 0.5f;
  /// Where it is lower as a first stage, whose every find a landmark model checks.
  std::optional<float> min_score_as_finder;
  /// Its fit, placement, sampling for float tensors, and rules for free sides.
  ImageInput input;

  Decoder decoder = Decoder::Heatmaps;
  HeatmapAlignment alignment = HeatmapAlignment::Centre;
  Framing framing = Framing::Box;
  /// How much larger than a person's box the crop round it is.
  float margin = 1.25f;
  /// Empty for a model of whole people.
  std::optional<PartRole> part;
};

/// In the order in which they are tried.
std::span<const Family> families();
/// The families of hands and faces, which only `describe_part` tries.
std::span<const Family> part_families();

/// The model as a stage that finds hands or faces. Null if it is of none of `part_families`.
std::shared_ptr<const ModelDescription> describe_part(const Graph& model);

/// A family, and the tensors of one model that are its heads.
struct Recognition {
  const Family* family = nullptr;
  std::vector<std::string> heads;
  std::optional<std::string> mask;
  /// As the model states it, which may be over the limit.
  int64_t joints = 0;
  int values_per_joint = 3;
};

/// With a `family` name, only its rows are tried, and with less suspicion. `tensor_of_id` binds heads
/// outright, to inner tensors too.
std::optional<Recognition> recognise(const Graph& model, std::string_view family,
                                     const std::map<std::string, std::string>& tensor_of_id,
                                     std::span<const Family> rows = families());

}  // namespace sinew
