#include <nlohmann/json.hpp>
#include <numeric>

#include "gst-plugins/element/json_lines.h"
#include "gst-plugins/element/tensor_consumer.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

// Floats are kept as floats, so that each is written with no more digits than it has.
using Json =
    nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t, uint64_t, float>;

constexpr int kUsualTop = 5;

const auto kTensors =
    text_property("tensors", "The tensors to write, comma-separated (default: the outputs of infer)");
const auto kTop = int_property(
    "top", "Write this many best classes instead of all values (-1 = five if the model has labels)",
    {-1, G_MAXINT, -1});

Json nanoseconds(std::optional<Time> time) { return time ? Json(time->count()) : Json(); }

Json all_values(const Tensor& tensor) {
  Json values = Json::array();
  if (is_float(tensor.dtype())) {
    for (int64_t i = 0; i < tensor.count(); ++i) values.push_back(static_cast<float>(tensor.number(i)));
  } else {
    values = tensor.to_ints();
  }
  return {{"type", concat(tensor.dtype())},
          {"shape", Ints(tensor.shape().begin(), tensor.shape().end())},
          {"values", std::move(values)}};
}

Json best_classes(const Tensor& scores, int top, const std::vector<std::string>& labels) {
  std::vector<int64_t> order(scores.count());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int64_t i) { return std::isnan(scores.number(i)); });
  const auto last = order.begin() + std::min<ptrdiff_t>(top, std::ssize(order));
  std::partial_sort(order.begin(), last, order.end(), [&](int64_t a, int64_t b) {
    return std::pair(-scores.number(a), a) < std::pair(-scores.number(b), b);
  });
  Json classes = Json::array();
  for (const int64_t index : std::span(order.begin(), last)) {
    Json& entry =
        classes.emplace_back(Json{{"index", index}, {"score", static_cast<float>(scores.number(index))}});
    if (index < std::ssize(labels)) entry["label"] = labels[index];
  }
  return classes;
}

class TensorJson final : public JsonLines {
 public:
  using JsonLines::JsonLines;

 private:
  void check_properties() const override { consumer_.check(split_list(get(kTensors))); }

  std::optional<Needs> needs() const override {
    const std::vector<std::string> names = split_list(get(kTensors));
    return Needs{{.default_tensors = names.empty(), .tensors = names}};
  }

  std::string line_for(GstBuffer* frame, const FrameLabel& label) override {
    const TensorMeta* meta = consumer_.tensors_on(frame, "tensorjson");
    const Inference* inference = meta ? meta->result.inference.get() : nullptr;
    Json line{{"pts", nanoseconds(label.pts)},
              {"source_pts", nanoseconds(inference ? inference->frame.pts : std::nullopt)},
              {"width", label.size.width},
              {"height", label.size.height}};
    if (!label.stream.empty()) line["stream"] = label.stream;
    if (label.position) line["position"] = seconds(*label.position);
    line["results"] = inference ? results_of(*meta) : Json::array();
    return line.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  }

  Json results_of(const TensorMeta& meta) const {
    const Inference& inference = *meta.result.inference;
    const std::vector<std::string> names = split_list(get(kTensors));
    const std::vector<std::string>& labels = inference.model->labels;
    const int top = get(kTop) >= 0 ? get(kTop) : labels.empty() ? 0 : kUsualTop;
    const std::vector<Crop>& crops = inference.selection.crops;
    const Rect whole{0, 0, static_cast<float>(inference.input_size.width),
                     static_cast<float>(inference.input_size.height)};

    Json results = Json::array();
    for (int64_t i = 0; i < std::ssize(crops); ++i) {
      const Rect box = meta.crop_to_frame(i)(whole);
      Json result{{"box", {box.x, box.y, box.width, box.height}}};
      for (const auto& [name, tensor] : inference.outputs) {
        // What another branch only shows may never leave the GPU.
        if (!tensor.on_host()) continue;
        if (!names.empty() && std::count(names.begin(), names.end(), name) == 0) continue;
        const Tensor part = tensor.part(i, std::ssize(crops));
        result[top > 0 ? "top" : "tensors"][name] =
            top > 0 ? best_classes(part, top, labels) : all_values(part);
      }
      results.push_back(std::move(result));
    }
    return results;
  }

  TensorConsumer consumer_;
};

}  // namespace

const ElementSpec& tensorjson_spec() {
  static const ElementSpec spec{
      .name = "tensorjson",
      .type_name = "SinewTensorJson",
      .title = "Tensors to JSON",
      .classification = "Encoder/Metadata",
      .description = "Writes a model's outputs, or a classifier's top labels, as one line of JSON a frame",
      .sink_caps = kAnyVideoCaps,
      .src_caps = JsonLines::kCaps,
      .properties = {&kTensors, &kTop, &JsonLines::kStreamId},
      .create = create_element<TensorJson>};
  return spec;
}

}  // namespace sinew::gst
