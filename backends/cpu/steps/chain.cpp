#include "backends/cpu/steps/chain.h"

#include <algorithm>

namespace sinew::cpu {
namespace {

Bounds bounds_of(const Activation& activation) { return {activation.min, activation.max}; }

class ChainStep final : public Step {
 public:
  ChainStep(const Kernels& kernels, std::vector<Link> links, ChainLayout layout)
      : kernels_(kernels), links_(std::move(links)), layout_(std::move(layout)) {
    std::vector<std::string> kernel_names;
    size_t layer_scratch = 0;
    reads = {links_.front().input};
    for (const Link& link : links_) {
      kernel_names.push_back(link.layer->kernel);
      multiply_adds += link.multiply_adds;
      weight_bytes += link.layer->weight_bytes;
      layer_scratch = std::max(layer_scratch, link.layer->scratch_bytes);
      if (link.residual != kAbsent) reads.push_back(link.residual);
    }
    name = links_.back().name;
    kernel = join(kernel_names, " + ");
    writes = {links_.back().output};
    tasks = layout_.tasks;

    // A task's scratch memory holds its stages, their rings, and then what the layers need.
    scratch_bytes = round_up(links_.size() * sizeof(Stage), kHostAlignment);
    for (size_t i = 0; i < layout_.ring_rows.size(); ++i) {
      ring_offsets_.push_back(scratch_bytes);
      scratch_bytes +=
          round_up(layout_.ring_rows[i] * links_[i].row_floats() * sizeof(float), kHostAlignment);
    }
    layer_scratch_offset_ = scratch_bytes;
    scratch_bytes += layer_scratch;
  }

  void run(Values values, Share task, std::byte* scratch) override {
    const Link& last = links_.back();
    const Range rows = layout_.splits_channels ? Range{0, last.height()} : task.of(last.height());
    const Pass pass{.stages = reinterpret_cast<Stage*>(scratch),
                    .channels = layout_.splits_channels ? task : Share{},
                    .scratch = scratch + layer_scratch_offset_};
    for (int64_t image = 0; image < last.output_shape[0]; ++image) {
      start(values, image, rows, scratch);
      compute_up_to(pass, links_.size() - 1, rows.end);
    }
  }

 private:
  /// One link's progress through an image.
  struct Stage {
    Rows in;
    Rows out;
    const float* residual;
    int next_row;
  };

  struct Pass {
    Stage* stages;
    Share channels;
    std::byte* scratch;
  };

  static Rows whole_image(const Tensor& tensor, const Shape& shape, int64_t image) {
    const size_t stride = shape[2] * shape[3];
    return {tensor.data<float>() + image * shape[1] * stride, stride, 0, static_cast<int>(shape[1])};
  }

  void start(Values values, int64_t image, Range rows, std::byte* scratch) const {
    auto* stages = reinterpret_cast<Stage*>(scratch);
    for (size_t i = links_.size(); i-- > 0;) {
      const Link& link = links_[i];
      Stage& stage = stages[i];
      stage.next_row = rows.begin;
      stage.residual = link.residual == kAbsent
                           ? nullptr
                           : whole_image(values[link.residual], link.output_shape, image).data;
      if (i + 1 == links_.size()) {
        stage.out = whole_image(values[link.output], link.output_shape, image);
      } else {
        stages[i + 1].in = stage.out = {reinterpret_cast<float*>(scratch + ring_offsets_[i]),
                                        link.row_floats(), stage.next_row, layout_.ring_rows[i]};
      }
      if (rows.size() > 0) rows = link.layer->input_rows(rows);
    }
    stages[0].in = whole_image(values[links_[0].input], links_[0].input_shape, image);
  }

  void compute_up_to(const Pass& pass, size_t index, int end_row) const {
    Stage& stage = pass.stages[index];
    while (stage.next_row < end_row) {
      const int top = stage.next_row;
      const int rows = std::min({end_row - top, layout_.band_rows[index], stage.out.contiguous_from(top)});
      if (index > 0) compute_up_to(pass, index - 1, links_[index].layer->input_rows({top, top + rows}).end);
      compute_band(pass, index, top, rows);
      stage.next_row += rows;
    }
  }

  void compute_band(const Pass& pass, size_t index, int top, int rows) const {
    const Link& link = links_[index];
    const Stage& stage = pass.stages[index];
    const Epilogue& epilogue = link.epilogue;
    float* const out = stage.out[top];
    const float* const residual = stage.residual ? stage.residual + top * link.row_floats() : nullptr;
    Band band{stage.in, top, rows, {.out = out}, pass.channels, pass.scratch};
    band.to.stride = link.output_shape[3];
    if (link.finishes_in_kernel()) {
      band.to.bounds = bounds_of(epilogue.activation);
      band.to.residual = residual;
      band.to.after_residual = bounds_of(epilogue.after_residual);
      return link.layer->run(band);
    }
    link.layer->run(band);
    const size_t count = rows * link.row_floats();
    if (epilogue.activation != Activation{}) kernels_.activate(epilogue.activation, out, out, count);
    if (!residual) return;
    const float* const terms[] = {out, residual, nullptr};
    kernels_.compute(Arithmetic::Add, terms, out, count);
    if (epilogue.after_residual != Activation{}) kernels_.activate(epilogue.after_residual, out, out, count);
  }

  const Kernels& kernels_;
  std::vector<Link> links_;
  ChainLayout layout_;
  std::vector<size_t> ring_offsets_;
  size_t layer_scratch_offset_ = 0;
};

}  // namespace

bool Link::finishes_in_kernel() const {
  constexpr auto kClamp = Activation::Function::None;
  return epilogue.activation.function == kClamp && epilogue.after_residual.function == kClamp &&
         (residual == kAbsent || layer->adds_residual);
}

std::unique_ptr<Step> make_chain_step(const Kernels& kernels, std::vector<Link> links, ChainLayout layout) {
  return std::make_unique<ChainStep>(kernels, std::move(links), std::move(layout));
}

}  // namespace sinew::cpu
