#include "core/pose/tensor_json.h"

#include <nlohmann/json.hpp>
#include <numeric>

namespace sinew {
namespace {

// Floats are kept as floats, so that each is written with no more digits than it has.
using FloatJson =
    nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t, uint64_t, float>;

constexpr int kUsualTop = 5;

FloatJson time_or_null(std::optional<Time> time) { return time ? FloatJson(time->count()) : FloatJson(); }

FloatJson all_values(const Tensor& tensor) {
  FloatJson values = FloatJson::array();
  if (is_float(tensor.dtype())) {
    for (int64_t i = 0; i < tensor.count(); ++i) values.push_back(static_cast<float>(tensor.number(i)));
  } else {
    values = tensor.to_ints();
  }
  return {{"type", concat(tensor.dtype())},
          {"shape", Ints(tensor.shape().begin(), tensor.shape().end())},
          {"values", std::move(values)}};
}

FloatJson best_classes(const Tensor& scores, int top, const std::vector<std::string>& labels) {
  std::vector<int64_t> order(scores.count());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int64_t i) { return std::isnan(scores.number(i)); });
  const auto last = order.begin() + std::min<ptrdiff_t>(top, std::ssize(order));
  std::partial_sort(order.begin(), last, order.end(), [&](int64_t a, int64_t b) {
    return std::pair(-scores.number(a), a) < std::pair(-scores.number(b), b);
  });
  FloatJson classes = FloatJson::array();
  for (const int64_t index : std::span(order.begin(), last)) {
    FloatJson& entry = classes.emplace_back(
        FloatJson{{"index", index}, {"score", static_cast<float>(scores.number(index))}});
    if (index < std::ssize(labels)) entry["label"] = labels[index];
  }
  return classes;
}

FloatJson results_of(const Inference& inference, const TensorJsonOptions& options) {
  const std::vector<std::string>& labels = inference.model->labels;
  const int top = options.top >= 0 ? options.top : labels.empty() ? 0 : kUsualTop;
  const std::vector<Crop>& crops = inference.selection.crops;
  const Affine to_frame = options.to_frame * inference.frame.geometry.upright_to_stored();

  FloatJson results = FloatJson::array();
  for (int64_t i = 0; i < std::ssize(crops); ++i) {
    const Rect box =
        (to_frame * crops[i].tensor_to_upright)(FrameGeometry::whole(inference.input_size).visible);
    FloatJson result{{"box", {box.x, box.y, box.width, box.height}}};
    for (const auto& [name, tensor] : inference.outputs) {
      // What is only to be shown may never leave the GPU.
      if (!tensor.on_host()) continue;
      if (!options.tensors.empty() && std::ranges::count(options.tensors, name) == 0) continue;
      const Tensor part = tensor.part(i, std::ssize(crops));
      result[top > 0 ? "top" : "tensors"][name] =
          top > 0 ? best_classes(part, top, labels) : all_values(part);
    }
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace

std::string tensor_json_line(const FrameLabel& frame, const Inference* inference,
                             const TensorJsonOptions& options) {
  FloatJson line{{"pts", time_or_null(frame.pts)},
                 {"source_pts", time_or_null(inference ? inference->frame.pts : std::nullopt)},
                 {"width", frame.size.width},
                 {"height", frame.size.height}};
  if (!frame.stream.empty()) line["stream"] = frame.stream;
  if (frame.position) line["position"] = seconds(*frame.position);
  line["results"] = inference ? results_of(*inference, options) : FloatJson::array();
  return line.dump(-1, ' ', false, FloatJson::error_handler_t::replace) + "\n";
}

}  // namespace sinew
