#include <algorithm>

#include "backends/cpu/base/own_operators.h"
#include "backends/cpu/steps/steps.h"

namespace sinew::cpu {
namespace {

/// GatherPixels or PickChannels.
class GatherStep final : public Step {
 public:
  GatherStep(const Graph& graph, const Node& node)
      : picks_channels_(node.op == kPickChannels),
        sides_(node.integers("sides")),
        channels_(node.integer("channels", 1)),
        index_length_(graph.input_of(node, 1).type.shape.back()),
        count_(graph.input_of(node, 1).type.shape.count() / index_length_) {
    kernel = picks_channels_ ? "pick channels" : "gather pixels";
    reads = node.inputs;
    writes = node.outputs;
  }

  void run(Values values, Share, std::byte*) override {
    const float* in = values[reads[0]].data<float>();
    float* out = values[writes[0]].data<float>();
    const int64_t length = values[writes[0]].count() / count_;
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t offset = offset_of(values[reads[1]], i);
      const int64_t first =
          picks_channels_ ? i * channels_ + offset % channels_ : offset / channels_ * length;
      std::copy_n(in + first, length, out + i * length);
    }
  }

 private:
  /// Where an index points in the tensor that is no longer computed.
  int64_t offset_of(const Tensor& indices, int64_t row) const {
    int64_t offset = 0;
    for (int64_t axis = 0; axis < std::ssize(sides_); ++axis) {
      const double index = axis < index_length_ ? indices.number(row * index_length_ + axis) : 0;
      const int64_t side = sides_[axis];
      if (index < -side || index >= side) fail("index ", index, " is outside a side of ", side);
      offset = offset * side + static_cast<int64_t>(index) + (index < 0 ? side : 0);
    }
    return offset;
  }

  bool picks_channels_;
  Ints sides_;
  int64_t channels_;
  int64_t index_length_;
  int64_t count_;
};

}  // namespace

std::unique_ptr<Step> make_gather_step(const Target&, const Graph& graph, const Node& node) {
  if (node.op != kGatherPixels && node.op != kPickChannels) return nullptr;
  return std::make_unique<GatherStep>(graph, node);
}

}  // namespace sinew::cpu
