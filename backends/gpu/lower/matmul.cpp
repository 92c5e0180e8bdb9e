// The product of two computed matrices. The planner has made a convolution of a product by a constant.

#include "backends/gpu/lower/builder.h"

namespace sinew::gpu {
namespace {

// Four would spill on a Raspberry Pi.
constexpr int kMatMulRows = 2;

Shape with_matrix(Shape items, int64_t rows, int64_t columns) {
  items.push_back(rows);
  items.push_back(columns);
  return items;
}

Operand matrix_product(Builder& builder, const Node& node) {
  Operand a = builder.input(node, 0);
  Operand b = builder.input(node, 1);
  const Shape& shape = builder.graph().output_of(node).type.shape;
  const int item_rank = shape.rank() - (a.shape.rank() > 1) - (b.shape.rank() > 1);
  require(item_rank + 2 <= Shape::kMaxRank && a.slices() <= kMaxLoop);
  const Shape items(std::span(shape.begin(), item_rank));
  const int64_t depth = a.channels();
  const int64_t rows = a.shape.rank() > 1 ? a.shape[a.shape.rank() - 2] : 1;
  if (b.shape.rank() == 1) b = reshape(builder, b, {depth, 1});
  const int64_t columns = b.channels();

  const bool shares_a = a.rows() == rows;
  const bool shares_b = b.rows() == depth;
  if (!shares_a) a = expand(builder, a, with_matrix(items, rows, depth));
  if (!shares_b) b = expand(builder, b, with_matrix(items, depth, columns));
  const Operand result = builder.result(with_matrix(items, rows, columns), builder.storage());
  const int64_t threads = items.count() * divide_up(rows, kMatMulRows) * result.slices();
  builder.emit({.file = "matmul.kernel",
                .constants = {{"ROWS", concat(kMatMulRows)}},
                .uses = {window_on("A_TYPE", a), window_on("B_TYPE", b), window_on("RESULT_TYPE", result)},
                .parameters = parameter_words(threads, rows, depth, result.slices(), columns,
                                              shares_a ? 0 : rows, shares_b ? 0 : depth),
                .threads = threads,
                .multiply_adds = shape.count() * depth});
  return reshape(builder, result, shape);
}

}  // namespace

std::vector<Rule> matmul_rules() { return {{"MatMul", matrix_product}}; }

}  // namespace sinew::gpu
