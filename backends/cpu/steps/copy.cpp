#include <utility>
#include <vector>

#include "backends/cpu/steps/steps.h"

namespace sinew::cpu {
namespace {

class CopyStep final : public Step {
 public:
  CopyStep(const Target& target, const ChannelViews& views, std::vector<ChannelMove> moves, int64_t pixels)
      : kernels_(target.kernels), moves_(std::move(moves)), pixels_(pixels) {
    kernel = "copy channels";
    int64_t channels = 0;
    for (const ChannelMove& move : moves_) {
      reads.push_back(move.from);
      writes.push_back(move.to);
      strides_.emplace_back(views.pixel_stride(move.from), views.pixel_stride(move.to));
      channels += move.channels;
    }
    tasks = tasks_for(4 * pixels * channels, pixels, target.threads);
  }

  void run(Values values, Share task, std::byte*) override {
    const Range pixels = task.of(pixels_);
    for (size_t i = 0; i < moves_.size(); ++i) {
      const ChannelMove& move = moves_[i];
      const auto [from_stride, to_stride] = strides_[i];
      kernels_.copy({.in = values[move.from].data<float>() + pixels.begin * from_stride + move.from_channel,
                     .in_stride = from_stride,
                     .out = values[move.to].data<float>() + pixels.begin * to_stride + move.to_channel,
                     .out_stride = to_stride,
                     .rows = static_cast<size_t>(pixels.size()),
                     .columns = static_cast<size_t>(move.channels)});
    }
  }

 private:
  const Kernels& kernels_;
  std::vector<ChannelMove> moves_;
  std::vector<std::pair<size_t, size_t>> strides_;
  int64_t pixels_;
};

}  // namespace

std::unique_ptr<Step> make_copy_step(const Target& target, const Graph& graph, const ChannelViews& views,
                                     std::vector<ChannelMove> moves) {
  const Shape& shape = graph.values[moves.front().to].type.shape;
  return std::make_unique<CopyStep>(target, views, std::move(moves), shape.count() / shape.back());
}

}  // namespace sinew::cpu
