#pragma once

#include <map>

#include "core/pose/selector.h"
#include "core/runtime/backend.h"

// What the user of a cascade decides: the model, how frames are fed to it, and which results are wanted.

namespace sinew {

class Cascade;

enum class Mode {
  /// Live if the source is.
  Auto,
  /// No frame waits. Each gets the newest result, and those that the model has no time for are skipped.
  Live,
  /// Each frame waits for its own result, so results are the same in every run.
  EveryFrame
};

/// How frames become a model's input. What is left empty comes from the model's description.
struct InputSettings {
  /// Empty means the first image input that has not been fed yet.
  std::string input;
  std::optional<Fit> fit;
  std::optional<Filter> filter;
  std::optional<ChannelOrder> order;
  std::optional<std::array<float, 3>> mean;
  std::optional<std::array<float, 3>> std;
  int tiles = kAutomaticTiles;
  int tiles_per_pass = SelectorOptions().tiles_per_pass;

  SelectorOptions selection_for(const ImageInput& image) const;
  Sampling sampling_for(const ImageInput& image) const;

  /// Of two stages, the finder has the settings that say where to look.
  InputSettings for_finder() const;
  /// The landmark model has those that describe its input.
  InputSettings for_landmarks() const;

  bool operator==(const InputSettings&) const = default;
};

/// Which model runs, and where. A change that cannot work is refused as a whole.
struct ModelSettings {
  std::string name;
  std::string backend = "auto";
  /// Zero means one for each big core.
  int threads = 0;
  Precision precision = Precision::Auto;
  /// ONNX Runtime's execution provider, with its options.
  std::string provider;
  /// The parts to find beside the body: `hands`, `face`.
  std::vector<std::string> parts;
  /// Tensors to compute beside those that consumers need.
  std::vector<std::string> outputs;
  /// `WxH`, for a model with free sides.
  std::string input_size;

  bool operator==(const ModelSettings&) const = default;
};

/// Which frames are inferred.
struct Pace {
  /// Every nth frame.
  int interval = 1;
  /// The most inferences in a second of stream time. Zero means no limit.
  double max_rate = 0;
};

/// A tensor that is to be shown as video.
struct PictureNeed {
  /// Empty for the model's first output.
  std::string tensor;
  /// It is shown on a GPU, so the host need not see it.
  bool on_device = false;

  const std::string& tensor_in(const ModelDescription& model) const {
    return tensor.empty() && !model.default_outputs.empty() ? model.default_outputs.front() : tensor;
  }
  bool operator==(const PictureNeed&) const = default;
};

/// The results that consumers want. Only the part of a model that gives them is run.
struct Outputs {
  bool poses = false;
  bool masks = false;
  /// The tensors in ModelSettings::outputs, or else the model's own outputs.
  bool default_tensors = false;
  std::vector<std::string> tensors;
  std::vector<PictureNeed> pictures;

  bool operator==(const Outputs&) const = default;
};

/// Each consumer of poses has a tracker with its own options, under a number of its own. The tracker with the
/// lowest number steers the crops.
using Trackers = std::map<int, ParserOptions>;

/// A cascade that wants the same frames, further down the stream.
struct NextCascade {
  std::shared_ptr<Cascade> cascade;
  /// How a finder's cascade should feed it. Empty if it takes its regions from elsewhere.
  std::optional<InputSettings> input;

  bool operator==(const NextCascade&) const = default;
};

/// Everything that one consumer, or several together, ask of a cascade.
struct Needs {
  Outputs outputs;
  Trackers trackers;
  /// The picture is a mirror image.
  bool mirrored = false;
  std::vector<NextCascade> cascades;
  /// Newcomers must be found at once, as when people are to be hidden, so a finder never rests.
  bool searches_always = false;

  Needs& operator+=(const Needs& more);
  bool operator==(const Needs&) const = default;
};

/// The values of the inputs that are not images, each in its input's own element type.
using SuppliedInputs = std::map<std::string, std::shared_ptr<const std::vector<std::byte>>>;

}  // namespace sinew
