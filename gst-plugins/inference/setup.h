#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/pose/inference.h"
#include "core/runtime/session.h"
#include "gst-plugins/links/needs.h"
#include "gst-plugins/memory/frame_source.h"

namespace sinew::gst {

struct ModelChoice {
  std::string path;
  /// Counts the times that `model` was set, so that setting the same path again reloads the file.
  int serial = 0;

  bool operator==(const ModelChoice&) const = default;
};

/// What an application has given for the inputs that are not images, in each input's own element type.
using SuppliedInputs = std::map<std::string, std::shared_ptr<const std::vector<std::byte>>>;

/// Everything that decides what `infer` runs.
struct Wish {
  ModelChoice model;
  BackendOptions backend;
  /// The `outputs` and `input-size` properties.
  std::vector<std::string> outputs;
  std::string input_size;
  Needs needs;
  SuppliedInputs supplied;
  /// The upright picture. Until the first frame brings it, the model can be loaded but not planned.
  std::optional<Rect> picture;
  FrameSource source;
  bool live = false;
  /// The `slice-budget` property. Empty means half a frame time.
  std::optional<std::chrono::microseconds> slice_budget;

  bool operator==(const Wish& other) const;
};

struct LoadedModel {
  ModelChoice choice;
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const ModelDescription> description;
  /// From the `.modelinfo` file: what GStreamer's own decoders call the tensors.
  std::map<std::string, std::string> tensor_of_id;

  static LoadedModel load(const ModelChoice& choice);
};

/// A wish come true: what to convert frames into, and what to run on them.
struct Setup {
  struct Input {
    const ImageInput* image;
    /// For one crop, and channels-last.
    TensorType type;
    Size size;
  };

  LoadedModel model;
  std::shared_ptr<Session> session;
  std::shared_ptr<Program> program;
  /// In the plan's order.
  std::vector<Input> inputs;
  std::vector<NamedTensor> supplied;
  std::vector<std::string> outputs;
  /// For each output.
  std::vector<bool> keep_on_device;
  /// Why `backend=auto` gave up a GPU, if it did.
  std::string gpu_failure;
  /// Someone other than `poseparse` wants tensors.
  bool keep_tensors = false;

  static std::shared_ptr<const Setup> make(const LoadedModel& model, const Wish& wish);

  /// All of the plan's inputs for that many crops, given a tensor for each of `inputs`.
  std::vector<Tensor> job_inputs(std::vector<Tensor> images, int crops) const;
};

}  // namespace sinew::gst
