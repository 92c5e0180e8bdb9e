#include "core/pose/tensor_json.h"
#include "gst-plugins/element/json_lines.h"
#include "gst-plugins/element/tensor_consumer.h"
#include "gst-plugins/elements.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

const auto kTensors =
    text_property("tensors", "The tensors to write, comma-separated (default: the outputs of infer)");
const auto kTop = int_property(
    "top", "Write this many best classes instead of all values (-1 = five if the model has labels)",
    {-1, G_MAXINT, -1});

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
    if (!meta) return tensor_json_line(label, nullptr, {});
    return tensor_json_line(label, meta->result.inference.get(),
                            {split_list(get(kTensors)), get(kTop), meta->to_frame});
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
