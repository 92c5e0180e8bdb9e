#pragma once

#include "core/pose/selector.h"
#include "engine/runner.h"

namespace sinew::engine {

/// A frame, wherever it lies: writes a tensor of that type from those parts of it.
using FrameReader = std::function<Tensor(const TensorType&, std::span<const Affine>, const Sampling&)>;

/// One pose model of a tracker: what `tensorconvert ! infer ! poseparse` does for a live stream.
class Stage {
 public:
  Stage(Device& device, const std::string& path, const Rect& picture, const ParserOptions& options);

  const ModelDescription& model() const { return *model_; }
  const PoseParser& parser() const { return parser_; }
  uint64_t results() const { return results_; }
  Time newest_frame() const { return newest_frame_; }

  /// False if the model is busy or rests.
  bool offer(const FrameStamp& frame, const RegionSources& sources, const FrameReader& read);
  /// Takes in a result that is ready. Throws if its inference failed.
  void collect();
  /// Forgets everyone, and the inference that is running.
  void reset();

 private:
  Stage(Device& device, const std::shared_ptr<Session>& session, const Rect& picture,
        const ParserOptions& options);
  void parse(const Inference& inference);

  const std::shared_ptr<const ModelDescription> model_;
  const ParserOptions options_;
  PoseParser parser_;
  CropSelector selector_;
  const ImageInput& input_;
  const Size size_;
  Runner runner_;
  std::optional<Inference> running_;
  uint64_t results_ = 0;
  Time newest_frame_{0};
};

}  // namespace sinew::engine
