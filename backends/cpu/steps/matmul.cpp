#include <algorithm>

#include "backends/cpu/steps/steps.h"

namespace sinew::cpu {
namespace {

/// A product of two computed tensors, as in attention. Each panel of the second is packed as it is needed.
class MatMulStep final : public Step {
 public:
  MatMulStep(const Target& target, const Node& node, const Shape& a, const Shape& b, const Shape& result)
      : kernels_(target.kernels),
        depth_(a.back()),
        columns_(b.back()),
        rows_(a[a.rank() - 2]),
        panel_columns_(kernels_.fp32.panel_vectors * kernels_.lanes),
        zeros_(panel_columns_),
        a_(a),
        b_(b),
        result_(result),
        products_(result.count() / (rows_ * columns_)) {
    kernel = "matmul";
    multiply_adds = result.count() * depth_;
    reads = node.inputs;
    writes = node.outputs;
    tasks = tasks_for(multiply_adds, products_ * panels(), target.threads);
    scratch_bytes = depth_ * panel_columns_ * sizeof(float);
  }

  void run(Values values, Share task, std::byte* scratch) override {
    const Range pieces = task.of(products_ * panels());
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
      const int64_t product = piece / panels();
      const int64_t column = piece % panels() * panel_columns_;
      const size_t columns = std::min(panel_columns_, columns_ - column);
      const int64_t a = matrix_of(a_, result_, product), b = matrix_of(b_, result_, product);
      kernels_.spread({.in = values[reads[1]].data<float>() + b * depth_ * columns_ + column,
                       .in_stride = static_cast<size_t>(columns_),
                       .runs = static_cast<size_t>(depth_),
                       .length = columns,
                       .out = reinterpret_cast<float*>(scratch),
                       .out_stride = static_cast<size_t>(round_up(columns, kernels_.lanes))});
      const Destination result{.out = values[writes[0]].data<float>(),
                               .stride = static_cast<size_t>(columns_)};
      kernels_.fp32.multiply({.in = values[reads[0]].data() + a * rows_ * depth_ * sizeof(float),
                              .in_stride_bytes = depth_ * sizeof(float),
                              .rows = static_cast<int>(rows_),
                              .words = static_cast<int>(depth_),
                              .columns = static_cast<int>(columns),
                              .weights = scratch,
                              .bias = zeros_.data(),
                              .to = result.at(product * rows_, column)});
    }
  }

 private:
  int64_t panels() const { return divide_up(columns_, panel_columns_); }

  /// Which matrix of an operand, whose leading axes may be broadcast, takes part in a product.
  static int64_t matrix_of(const Shape& operand, const Shape& result, int64_t product) {
    int64_t matrix = 0, stride = 1;
    for (int back = 3; back <= operand.rank(); ++back) {
      const int64_t side = operand[operand.rank() - back];
      matrix += product % side * stride;
      stride *= side;
      product /= result[result.rank() - back];
    }
    return matrix;
  }

  const Kernels& kernels_;
  int64_t depth_;
  int64_t columns_;
  int64_t rows_;
  int64_t panel_columns_;
  std::vector<float> zeros_;
  Shape a_;
  Shape b_;
  Shape result_;
  int64_t products_;
};

}  // namespace

std::unique_ptr<Step> make_matmul_step(const Target& target, const Graph& graph, const Node& node) {
  if (node.op != "MatMul" || !holds_floats(graph.output_of(node))) return nullptr;
  const Value &a = graph.input_of(node, 0), &b = graph.input_of(node, 1);
  if (!holds_floats(a) || !holds_floats(b) || a.type.shape.rank() < 2 || b.type.shape.rank() < 2)
    return nullptr;
  return std::make_unique<MatMulStep>(target, node, a.type.shape, b.type.shape,
                                      graph.output_of(node).type.shape);
}

}  // namespace sinew::cpu
