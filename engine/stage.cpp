#include "engine/stage.h"

#include <utility>

#include "core/pose/image_binding.h"

namespace sinew::engine {
namespace {

const ImageInput& only_input(const Graph& graph, const ModelDescription& model) {
  const std::vector<std::string> names = needed_inputs(graph, model.pose_tensors);
  if (const ImageInput* input = names.size() == 1 ? image_input(model, names.front()) : nullptr)
    return *input;
  fail(model.path, ": a tracker can supply only one picture, and the poses depend on ", join(names));
}

}  // namespace

Stage::Stage(Device& device, const std::string& path, const Rect& picture, const ParserOptions& options)
    : Stage(device, device.session_for(path), picture, options) {}

Stage::Stage(Device& device, const std::shared_ptr<Session>& session, const Rect& picture,
             const ParserOptions& options)
    : model_(describe(session->model())),
      options_(options),
      parser_(model_),
      selector_(model_),
      input_(only_input(session->model(), *model_)),
      size_(input_.size_for(picture, std::nullopt)),
      runner_(device, session, {model_->pose_tensors, {converted_binding(input_, size_)}}) {}

bool Stage::offer(const FrameStamp& frame, const RegionSources& sources, const FrameReader& read) {
  if (runner_.is_busy()) return false;
  std::optional<Selection> selection =
      selector_.select(frame, size_, sources, {input_.fit, input_.placement});
  if (!selection) return false;
  Inference inference{results_ + 1, model_, frame, size_, std::move(*selection)};
  if (inference.selection.crops.empty()) {
    parse(inference);
    return true;
  }

  std::vector<Affine> maps;
  for (const Crop& crop : inference.selection.crops)
    maps.push_back(frame.geometry.upright_to_stored() * crop.tensor_to_upright);
  runner_.start({read(converted_type(input_, size_, maps.size()), maps, input_.sampling)},
                static_cast<int>(maps.size()));
  running_ = std::move(inference);
  return true;
}

void Stage::collect() {
  if (!runner_.has_result()) return;
  std::optional<Inference> inference = std::exchange(running_, std::nullopt);
  const std::vector<Tensor> outputs = runner_.take();
  if (!inference) return;
  for (size_t index = 0; index < outputs.size(); ++index)
    inference->outputs.push_back({model_->pose_tensors[index], outputs[index]});
  parse(*inference);
}

void Stage::parse(const Inference& inference) {
  parser_.update(inference, options_);
  ++results_;
  newest_frame_ = inference.frame.time;
}

void Stage::reset() {
  running_.reset();
  parser_.reset();
  selector_.reset();
}

}  // namespace sinew::engine
