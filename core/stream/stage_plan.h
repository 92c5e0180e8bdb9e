#pragma once

#include "core/describe/family.h"
#include "core/stream/frame.h"
#include "core/stream/session_pool.h"

namespace sinew {

/// How a cascade reads the name of its model.
enum class Naming {
  /// One model of any kind.
  OneModel,
  /// A pose model, with its finder if it needs one.
  PoseStages,
  /// A pose model without its finder, because boxes come with the frames.
  LandmarksOnly
};

/// Everything that decides what a cascade runs.
struct PlanConfig {
  ModelSettings model;
  Naming naming = Naming::OneModel;
  /// Goes up each time that the model is named, so that naming the same file again reloads it.
  int generation = 0;
  Outputs outputs;
  SuppliedInputs supplied;
  /// The longest that inference should hold a GPU at a stretch. Empty means half a frame time.
  std::optional<std::chrono::microseconds> slice_budget;
  /// Until the first frame brings it, models can be loaded but not planned.
  std::optional<StreamFormat> stream;
  /// A GPU has failed, so `backend=auto` now means the CPU.
  bool avoids_gpu = false;

  bool operator==(const PlanConfig&) const = default;
};

struct LoadedModel {
  std::string path;
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const ModelDescription> description;
  /// From the `.modelinfo` file: what GStreamer's own decoders call the tensors.
  std::map<std::string, std::string> tensor_of_id;

  static LoadedModel load(const std::string& path);
  /// For a path from `find_parts`.
  static LoadedModel load_part(const std::string& path);
};

/// One model made ready for one stream: what to convert the frames into, and what to run on them.
struct StagePlan {
  struct Input {
    const ImageInput* image;
    Size size;
  };

  LoadedModel model;
  std::shared_ptr<Session> session;
  std::shared_ptr<Program> program;
  /// The image inputs, in the program's order.
  std::vector<Input> inputs;
  std::vector<NamedTensor> supplied;
  std::vector<std::string> outputs;
  /// For each output.
  std::vector<bool> keep_on_device;
  /// The outputs hold all that poses are decoded from.
  bool gives_poses = false;
  /// Some consumer wants the tensors themselves.
  bool gives_tensors = false;
  /// It runs on a GPU that `backend=auto` chose, so the CPU may take over if that fails.
  bool may_leave_gpu = false;
  /// Why `backend=auto` gave up a GPU while planning, if it did.
  std::string gpu_failure;

  /// The config must have a stream.
  static std::shared_ptr<const StagePlan> make(const LoadedModel& model, const PlanConfig& config,
                                               SessionPool& sessions);

  /// The position in `inputs` of the one with this name. Empty if the outputs do not depend on it. Throws if
  /// the model has no such image input.
  std::optional<size_t> input_named(const std::string& name) const;
  /// All of the program's inputs for that many crops, given a tensor for each of `inputs`.
  std::vector<Tensor> job_inputs(std::vector<Tensor> images, int crops) const;
};

/// The plan of one of the stages that find hands or faces.
struct PartPlan {
  PartRole role;
  std::shared_ptr<const StagePlan> plan;
};

}  // namespace sinew
