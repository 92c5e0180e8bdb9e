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
    reads = {links_.front().input.value};
    for (const Link& link : links_) {
      kernel_names.push_back(link.layer->kernel);
      multiply_adds += link.multiply_adds;
      weight_bytes += link.layer->weight_bytes + link.layer->idle_bytes;
      layer_scratch = std::max(layer_scratch, link.layer->scratch_bytes);
      if (link.residual.value != kAbsent) reads.push_back(link.residual.value);
    }
    name = links_.back().name;
    kernel = join(kernel_names, " + ");
    writes = {links_.back().output.value};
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
    const auto share_of = [&](ChainLayout::Split split) { return layout_.split == split ? task : Share{}; };
    const Range rows = last.rows_of(share_of(ChainLayout::Split::Rows));
    const Range images = share_of(ChainLayout::Split::Images).of(last.output_shape[0]);
    const Pass pass{.stages = reinterpret_cast<Stage*>(scratch),
                    .channels = share_of(ChainLayout::Split::Channels),
                    .scratch = scratch + layer_scratch_offset_};
    for (int64_t image = images.begin; image < images.end; ++image) {
      start(values, image, rows, scratch);
      compute_up_to(pass, links_.size() - 1, rows.end);
    }
  }

 private:
  /// One link's progress through an image.
  struct Stage {
    Rows in;
    Rows out;
    Rows residual;
    int next_row;
  };

  struct Pass {
    Stage* stages;
    Share channels;
    std::byte* scratch;
  };

  static Rows whole_image(Values values, const Image& stored, const Shape& shape, int64_t image) {
    if (stored.value == kAbsent) return {};
    const size_t stride = shape[2] * stored.pixel_stride;
    return {.data = values[stored.value].data<float>() + image * shape[1] * stride,
            .stride = stride,
            .pixel_stride = stored.pixel_stride,
            .capacity = static_cast<int>(shape[1])};
  }

  void start(Values values, int64_t image, Range rows, std::byte* scratch) const {
    auto* stages = reinterpret_cast<Stage*>(scratch);
    for (size_t i = links_.size(); i-- > 0;) {
      const Link& link = links_[i];
      Stage& stage = stages[i];
      rows = link.whole_units(rows);
      stage.next_row = rows.begin;
      stage.residual = whole_image(values, link.residual, link.output_shape, image);
      if (i + 1 == links_.size()) {
        stage.out = whole_image(values, link.output, link.output_shape, image);
      } else {
        stages[i + 1].in = stage.out = {.data = reinterpret_cast<float*>(scratch + ring_offsets_[i]),
                                        .stride = link.row_floats(),
                                        .pixel_stride = static_cast<size_t>(link.output_shape[3]),
                                        .first = stage.next_row,
                                        .capacity = layout_.ring_rows[i]};
      }
      if (rows.size() > 0) rows = link.layer->input_rows(rows);
    }
    stages[0].in = whole_image(values, links_[0].input, links_[0].input_shape, image);
  }

  void compute_up_to(const Pass& pass, size_t index, int needed_end) const {
    Stage& stage = pass.stages[index];
    const int end_row = links_[index].whole_units({0, needed_end}).end;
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
    const Destination to{.out = stage.out[top],
                         .stride = stage.out.pixel_stride,
                         .residual = stage.residual.data ? stage.residual[top] : nullptr,
                         .residual_stride = stage.residual.pixel_stride,
                         .bounds = bounds_of(link.epilogue.activation),
                         .after_residual = bounds_of(link.epilogue.after_residual)};
    if (link.finishes_in_kernel())
      return link.layer->run({stage.in, top, rows, to, pass.channels, pass.scratch});
    link.layer->run({stage.in, top, rows, {to.out, to.stride}, pass.channels, pass.scratch});
    const Range channels =
        pass.channels.count > 1 ? link.layer->channels_of(pass.channels) : Range{0, link.output_shape[3]};
    finish(link.epilogue, to.at(0, channels.begin), rows * link.output_shape[2], channels.size());
  }

  /// Does an epilogue on sums that are still in the cache.
  void finish(const Epilogue& epilogue, const Destination& to, size_t pixels, size_t channels) const {
    const Block sums{to.out, to.stride, to.out, to.stride, pixels, channels};
    if (epilogue.activation != Activation{}) kernels_.activate(epilogue.activation, sums);
    if (!to.residual) return;
    kernels_.accumulate({to.residual, to.residual_stride, to.out, to.stride, pixels, channels});
    if (epilogue.after_residual != Activation{}) kernels_.activate(epilogue.after_residual, sums);
  }

  const Kernels& kernels_;
  std::vector<Link> links_;
  ChainLayout layout_;
  std::vector<size_t> ring_offsets_;
  size_t layer_scratch_offset_ = 0;
};

}  // namespace

Range Link::whole_units(Range rows) const {
  const int unit = layer->row_unit;
  return {rows.begin / unit * unit, std::min<int64_t>(round_up(rows.end, unit), height())};
}

Range Link::rows_of(Share task) const {
  const int unit = layer->row_unit;
  const Range units = task.of(divide_up(height(), unit));
  return {units.begin * unit, std::min<int64_t>(units.end * unit, height())};
}

bool Link::finishes_in_kernel() const {
  constexpr auto kClamp = Activation::Function::None;
  return epilogue.activation.function == kClamp && epilogue.after_residual.function == kClamp &&
         (epilogue.activation == Activation{} || layer->clamps) &&
         (residual.value == kAbsent || layer->adds_residual);
}

std::unique_ptr<Step> make_chain_step(const Kernels& kernels, std::vector<Link> links, ChainLayout layout) {
  return std::make_unique<ChainStep>(kernels, std::move(links), std::move(layout));
}

}  // namespace sinew::cpu
