// A `.modelinfo` file, and all that its description then leads to: crops, a tensor, poses, a drawing and
// JSON. The bytes after the last `#` choose the model and make up its results.

#include <glib.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "core/base/text.h"
#include "core/describe/model_info.h"
#include "core/pose/drawing.h"
#include "core/pose/pose_json.h"
#include "core/pose/selector.h"
#include "tests/fuzz/target.h"

namespace sinew::fuzz {
namespace {

constexpr const char* kInfoPath = "/nowhere/model.modelinfo";
constexpr Size kCanvas{32, 24};

/// The input's own bytes, and after them numbers that follow from those.
class FrameChoices {
 public:
  explicit FrameChoices(std::string_view bytes) : bytes_(bytes) {}

  unsigned below(unsigned end) {
    state_ = state_ * 6364136223846793005u + 1442695040888963407u;
    if (bytes_.empty()) return (state_ >> 33) % end;
    const auto byte = static_cast<unsigned char>(bytes_.front());
    bytes_.remove_prefix(1);
    state_ += byte;
    return byte % end;
  }

  template <typename T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }

 private:
  std::string_view bytes_;
  uint64_t state_ = 0;
};

struct Specimen {
  Graph graph;
  std::string info;
};

Graph signature(const TensorType& input, std::initializer_list<std::pair<const char*, Shape>> outputs,
                std::map<std::string, std::string> metadata = {}) {
  Graph graph{.path = "/nowhere/model.onnx", .metadata = std::move(metadata)};
  graph.inputs = {graph.add_value({"image", input})};
  graph.add_value({"inner"});
  for (const auto& [name, shape] : outputs)
    graph.outputs.push_back(graph.add_value({name, {DType::Float32, shape}}));
  return graph;
}

const std::vector<Specimen>& specimens() {
  const TensorType square{DType::Float32, {1, 16, 16, 3}};
  const TensorType free_sides{DType::Float16, {-1, 3, -1, -1}};
  static const std::vector<Specimen> all{
      {signature(square, {{"a", {1, 4, 4, 3}}}),
       "[modelinfo]\nversion=1.0\ngroup-id=g\nfamily=heatmaps\nskeleton=mine\njoints=left_a, \"b, c\", "
       "right_eye\n"
       "bones=left_a-1-2\nactivation=sigmoid\nmin-score=0.1 ; low\n[image]\ndir=input\ntype=float32\n"
       "dims=1,16,16,3\nranges=-1,1 ; 0,1 ; 0,255\n[a]\nid=heatmaps\ndims-order=row-major\n"},
      {signature(free_sides, {{"a", {1, -1, -1, -1}}}),
       "\xef\xbb\xbf[modelinfo]\r\nfamily=heatmaps-top-down\r\njoints=['x', 'y']\r\n[image]\r\nsize=12x16\r\n"
       "layout=nchw\r\nmean=1,2,3\r\nstd=58.4\r\nchannel-order=bgr\r\nfilter=area\r\nborder=replicate\r\n"},
      {signature(free_sides, {{"a", {1, 3, 3, 17}},
                              {"b", {1, 3, 3, 34}},
                              {"fwd", {1, 3, 3, 32}},
                              {"bwd", {1, 3, 3, 32}},
                              {"segments", {1, -1, -1, 1}}}),
       "[image]\nsize=33x33\nfit=crop\nfill=114\n[segments]\nid=mask\n"},
      {signature({DType::UInt8, {1, 17, 17, 3}},
                 {{"a", {1, 17, 2, 2}}, {"b", {1, 34, 2, 2}}, {"c", {1, 64, 2, 2}}}),
       "[modelinfo]\nfamily=posenet\n[c]\nid=displacements\n[image]\nplacement=top-left\nfilter=nearest\n"},
      {signature({DType::Int32, {1, 8, 8, 3}}, {{"a", {1, 1, 17, 3}}}), "[modelinfo]\nfamily=movenet\n"},
      {signature(square, {{"a", {1, -1, 56}}}), "[modelinfo]\nfamily=movenet-multipose\nskeleton=coco-17\n"},
      {signature(square, {{"a", {1, 16, 12}}, {"b", {1, 16, 1}}}),
       "[modelinfo]\nfamily=blazepose-detector\n"},
      {signature(
           square,
           {{"a", {1, 195}}, {"b", {1, 1}}, {"c", {1, 117}}, {"d", {1, 2, 2, 39}}, {"e", {1, 4, 4, 1}}}),
       "[modelinfo]\nfamily=blazepose\noutputs=a,inner\n"},
      {signature(square, {{"a", {1, 11, -1}}}, {{"task", "pose"}, {"kpt_shape", "[3, 2]"}}),
       "[modelinfo]\nfamily=yolo-pose\n"},
      {signature(square, {{"a", {1, -1, 57}}}), "[a]\nid=people\n"},
      {signature(square, {{"dets", {1, 5, 5}}, {"keypoints", {1, 5, 2, 3}}}),
       "[modelinfo]\nfamily=rtmo\nbones=0-1\n"},
      {signature({DType::Int8, {1, 1, 8, 6}}, {{"a", {1, 3, -1}}, {"b", {1, 3, -1}}}),
       "[modelinfo]\nfamily=simcc\n[a]\nid=x\n[b]\nid=y\n"},
      {signature(square, {{"a", {1, 3}}}), "[modelinfo]\nlabels=cat;dog\n; labels-file=labels.txt\n"},
  };
  return all;
}

void require_of_poses(bool holds, const char* complaint) {
  if (!holds) throw std::logic_error(complaint);
}

/// With any length for a free side, and now and then not as declared.
Shape result_shape(const Shape& declared, int64_t crops, FrameChoices& choices) {
  Shape shape = declared.rank() > 0 ? declared : Shape{1, 2, 2, 3};
  for (int axis = 1; axis < shape.rank(); ++axis) {
    if (shape[axis] < 0) shape[axis] = choices.one_of({2, 2, 2, 3, 3, 1, 0, 5});
  }
  if (choices.below(64) == 63) shape[choices.below(shape.rank())] = choices.below(4);
  shape[0] *= crops;
  return shape;
}

Tensor made_up_tensor(const Shape& shape, FrameChoices& choices) {
  const Tensor tensor({DType::Float32, shape});
  const float scale = choices.one_of({1.0f, 1.0f, 16.0f, 16.0f, -9.0f, 9e5f, 1e-30f, 3e38f});
  const unsigned wild_in_64 = choices.one_of({0, 0, 0, 1, 8, 64});
  for (float& value : tensor.values<float>()) {
    const unsigned choice = choices.below(256);
    value = choice / 4 < wild_in_64
                ? choices.one_of({NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 9.9e5f, -9.9e5f, 1e-40f, 0.0f})
                : scale * (static_cast<float>(choice) / 255);
  }
  return tensor;
}

FrameGeometry made_up_geometry(FrameChoices& choices) {
  FrameGeometry geometry = FrameGeometry::whole(choices.one_of<Size>({kCanvas, kCanvas, {1, 1}, {32768, 2}}));
  geometry.pixel_aspect = choices.one_of({1.0f, 1.0f, 1.0f, 1e-9f, 2e9f});
  geometry.orientation = static_cast<Orientation>(choices.below(8));
  return geometry;
}

void require_finite(const PoseSet& set) {
  for (const Pose& pose : set.poses) {
    double sum = double{pose.score} + pose.box.x + pose.box.y + pose.box.width + pose.box.height;
    for (const Keypoint& joint : pose.keypoints) sum += double{joint.x} + joint.y + joint.z + joint.score;
    for (const auto& point : pose.world) sum += double{point[0]} + point[1] + point[2];
    require_of_poses(std::isfinite(sum), "a pose has a number that is not finite");
    require_of_poses(pose.id > 0 && pose.keypoints.size() == set.skeleton->joints.size(),
                     "a pose is misshapen");
  }
}

/// One stream of frames through a model that gives whatever the choices say.
class Stream {
 public:
  Stream(const Graph& graph, std::shared_ptr<const ModelDescription> model, FrameChoices& choices)
      : graph_(graph),
        model_(std::move(model)),
        choices_(choices),
        frame_{.geometry = made_up_geometry(choices)} {}

  void run() {
    PoseParser parser(model_);
    const ParserOptions options{
        .min_score = choices_.one_of<std::optional<float>>({{}, {}, 0.0f, 0.0f, 1.0f}),
        .max_poses = choices_.one_of({3, 1, 20}),
        .smoothing = choices_.below(4) > 0,
        .masks = true};
    PoseSet set;
    for (unsigned results = 1 + choices_.below(4); results > 0; --results) {
      parser.update(infer(parser.guidance().get()), options);
      frame_.time +=
          Time(choices_.one_of<int64_t>({33'000'000, 33'000'000, 0, 1, 700'000'000, -5, int64_t{1} << 58}));
      if (choices_.below(16) == 15) frame_.geometry = made_up_geometry(choices_);
      set = parser.poses_at(frame_, options);
      require_finite(set);
      require_of_poses(std::ssize(set.poses) <= options.max_poses, "there are more poses than max-poses");
    }
    DrawList list;
    draw_poses(set, {.min_keypoint_score = 0, .boxes = true, .masks = true}, kCanvas, list);
    paint(list, canvas());
    require_of_poses(nlohmann::json::accept(pose_json_line({.stream = join(set.skeleton->joints)}, set)),
                     "invalid JSON");
  }

 private:
  Image canvas() { return {{ColorModel::Gray}, {}, kCanvas, {{{pixels_.data(), kCanvas.width}}}}; }

  Inference infer(const Guidance* guidance) {
    const ImageInput& input = model_->image_inputs[0];
    const Rect picture = frame_.geometry.upright_bounds();
    const Size size = input.size_for(picture, {});
    const Proposals search{++searches_, frame_.time, picture, {{.box = picture, .score = 0.9f}}};
    const SelectorOptions options{input.fit, input.placement, choices_.one_of({0, 0, 0, 2})};
    const Selection selection =
        selector_.select(frame_, size, {guidance, choices_.below(2) ? &search : nullptr}, options)
            .value_or(Selection{});
    Inference inference{searches_, model_, frame_, size, selection};
    // Tiles of a very narrow input would only use up the time.
    if (selection.crops.size() > 4) inference.selection.crops.resize(4);
    const int64_t crops = std::ssize(inference.selection.crops);
    if (crops == 0) return inference;

    const Affine map = frame_.geometry.upright_to_stored() * selection.crops[0].tensor_to_upright;
    Converter().convert(canvas(), frame_.geometry.visible, {&map, 1}, input.sampling,
                        Tensor({input.dtype, {1, 2, 2, input.channels}}));
    for (const auto* names : {&model_->pose_tensors, &model_->mask_tensors}) {
      for (const std::string& name : *names) {
        const Shape shape = result_shape(graph_.values[graph_.find(name)].type.shape, crops, choices_);
        inference.outputs.push_back({name, made_up_tensor(shape, choices_)});
      }
    }
    return inference;
  }

  const Graph& graph_;
  std::shared_ptr<const ModelDescription> model_;
  FrameChoices& choices_;
  FrameStamp frame_;
  CropSelector selector_{model_};
  uint64_t searches_ = 0;
  std::array<uint8_t, size_t{kCanvas.width} * kCanvas.height> pixels_{};
};

std::shared_ptr<const ModelDescription> describe_with(const Graph& graph, std::string_view text) {
  // A repeated id is worth a warning, but not millions of them.
  const guint handler = g_log_set_handler(
      "Sinew", G_LOG_LEVEL_WARNING, [](auto, auto, auto, auto) {}, nullptr);
  const std::shared_ptr<void> restore(nullptr, [=](void*) { g_log_remove_handler("Sinew", handler); });
  try {
    return describe(graph, ModelInfo(decode_text(std::string(text), kInfoPath), kInfoPath, graph));
  } catch (const Error& error) {
    const std::string_view message = error.what();
    require_of_poses(message.starts_with(kInfoPath), "a refusal does not name the file");
    require_of_poses(message.size() < 1000, "a refusal is too long to read");
    require_of_poses(g_utf8_validate(error.what(), -1, nullptr), "a refusal is not UTF-8");
    throw;
  }
}

void run_modelinfo(std::string_view input) {
  FrameChoices choices(input.substr(input.rfind('#') + 1));
  const Graph& graph = specimens()[choices.below(specimens().size())].graph;
  const auto model = describe_with(graph, input);
  if (model->role != Role::None) Stream(graph, model, choices).run();
}

std::vector<std::string> modelinfo_seeds() {
  std::vector<std::string> inputs;
  for (size_t index = 0; index < specimens().size(); ++index) {
    // The same choice as `index`, in a byte that ends no line. Each zero is the plainest choice.
    const auto model = static_cast<char>(index + 5 * specimens().size());
    inputs.push_back(concat(specimens()[index].info, '#', model, std::string(48, '\0')));
  }
  return inputs;
}

}  // namespace

extern const Target kModelInfo{"modelinfo", run_modelinfo, modelinfo_seeds};

}  // namespace sinew::fuzz
