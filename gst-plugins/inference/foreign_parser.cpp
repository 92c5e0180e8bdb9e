#include "gst-plugins/inference/foreign_parser.h"

#include <algorithm>
#include <utility>

#include "core/describe/model_stages.h"
#include "gst-plugins/interop/tensors.h"

namespace sinew::gst {
namespace {

Crop whole_frame(const FrameGeometry& geometry) {
  const Rect picture = geometry.upright_bounds();
  const Point centre{picture.x + picture.width / 2, picture.y + picture.height / 2};
  return {{centre, picture.width, picture.height}, geometry.upright_to_stored().inverse()};
}

}  // namespace

ForeignParser::ForeignParser(std::string model)
    : name_(std::move(model)),
      model_(failing_as(ErrorKind::Model, [&] { return LoadedModel::load(find_model(name_)); })),
      parser_(model_.description) {
  if (model_.description->role == Role::Detector) {
    fail(ErrorKind::Pipeline, model_.path,
         " only finds people. Decode it with one of GStreamer's decoders, and put posedetect roi-type=person "
         "after that");
  }
}

std::vector<NamedTensor> ForeignParser::read(GstBuffer* frame, bool masks) const {
  const auto tensor_named = [&](const std::string& name) {
    const auto id =
        std::ranges::find_if(model_.tensor_of_id, [&](const auto& each) { return each.second == name; });
    return read_standard_tensor(frame, id == model_.tensor_of_id.end() ? name : id->first);
  };
  std::vector<NamedTensor> outputs;
  for (const std::string& name : model_.description->pose_tensors) {
    if (outputs.emplace_back(NamedTensor{name, tensor_named(name)}).tensor) continue;
    fail(ErrorKind::Pipeline, "poses need tensor '", name, "' of ", model_.path,
         ", which is not on the frame. It must be an output of the model, under its id in the .modelinfo "
         "file");
  }
  for (const std::string& name : masks ? model_.description->mask_tensors : std::vector<std::string>()) {
    if (Tensor tensor = tensor_named(name)) outputs.push_back({name, std::move(tensor)});
  }
  return outputs;
}

Result ForeignParser::parse(GstBuffer* frame, const VideoStream& stream, int tracker, ParserOptions options) {
  const FrameGeometry geometry = stream.format().geometry_of(frame);
  const Size size = geometry.stored;
  for (const ImageInput& input : model_.description->image_inputs) {
    const auto [width, height] = input.fixed_size;
    if ((width == 0 || width == size.width) && (height == 0 || height == size.height)) continue;
    fail(ErrorKind::Pipeline, model_.path, " saw frames of ", width, "x", height,
         ", and those that reach poseparse are ", size.width, "x", size.height,
         "; scale them after poseparse");
  }

  const std::optional<Time> duration = stream.format().frame_duration();
  options.is_video = duration && *duration < std::chrono::seconds(1);
  const Time time = clock_.advance(stream.running_time(frame), duration.value_or(kUsualFrameDuration));
  const auto inference = std::make_shared<Inference>(Inference{.sequence = ++sequence_,
                                                               .model = model_.description,
                                                               .frame = {time, pts_of(frame), geometry},
                                                               .input_size = size,
                                                               .selection = {{whole_frame(geometry)}},
                                                               .outputs = read(frame, options.masks)});
  failing_as(ErrorKind::Model, [&] { parser_.update(*inference, options); });

  Result result{.inference = inference};
  result.poses[tracker] = std::make_shared<const PoseSet>(parser_.poses_at(inference->frame, options));
  result.epoch = epoch_;
  return result;
}

}  // namespace sinew::gst
