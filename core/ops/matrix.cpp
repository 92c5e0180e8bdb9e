// Sums of products.

#include <numeric>

#include "core/ops/families.h"
#include "core/ops/numbers.h"
#include "core/ops/walk.h"

namespace sinew::operators {
namespace {

/// A product of two matrices, each of which may be stored transposed.
struct Product {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  bool a_transposed = false;
  bool b_transposed = false;

  template <typename T>
  void operator()(const T* a, const T* b, T* result) const {
    std::fill_n(result, rows * columns, 0);
    for (int64_t row = 0; row < rows; ++row, result += columns, a += a_transposed ? 1 : depth) {
      if constexpr (std::is_same_v<T, float>) {
        if (vectorised_row(a, b, result)) continue;
      }
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t c = 0; c < columns; ++c)
          result[c] = plus(result[c], times(a[a_transposed ? k * rows : k],
                                            b[b_transposed ? c * depth + k : k * columns + c]));
      }
    }
  }

  bool vectorised_row(const float* a, const float* b, float* result) const {
    if (a_transposed) return false;
    if (b_transposed || columns == 1) {
      for (int64_t c = 0; c < columns; ++c) result[c] = dot(a, b + c * depth, depth);
    } else {
      for (int64_t k = 0; k < depth; ++k) add_scaled(result, b + k * columns, a[k], columns);
    }
    return true;
  }
};

Ints batch_strides(const Shape& batch, const Shape& target, int64_t matrix_size) {
  Ints strides = broadcast_strides(batch, target);
  for (int64_t& stride : strides) stride = times(stride, matrix_size);
  return strides;
}

Definition matmul(const Site& site) {
  site.require_dtype(1, site.dtype(0));
  const Shape a = site.rank(0) == 1 ? Shape{1, site.shape(0)[0]} : site.shape(0);
  const Shape b = site.rank(1) == 1 ? Shape{site.shape(1)[0], 1} : site.shape(1);
  if (a.rank() < 2 || b.rank() < 2 || a.back() != b[b.rank() - 2])
    fail("cannot multiply ", site.shape(0), " by ", site.shape(1));
  const Product multiply{a[a.rank() - 2], a.back(), b.back()};
  const Shape a_batch = sides_of(a, 0, a.rank() - 2);
  const Shape b_batch = sides_of(b, 0, b.rank() - 2);
  Shape shape = broadcast(a_batch, b_batch);
  const Walk batches(shape, {batch_strides(shape, shape, times(multiply.rows, multiply.columns)),
                             batch_strides(a_batch, shape, multiply.rows * multiply.depth),
                             batch_strides(b_batch, shape, multiply.depth * multiply.columns)});
  if (site.rank(0) > 1) shape.push_back(multiply.rows);
  if (site.rank(1) > 1) shape.push_back(multiply.columns);
  const auto kernel = [multiply, batches](Tensors in, Tensors out) {
    visit_number(out[0].dtype(), [&]<typename T>(T) {
      batches.for_each([&](const Walk::Offsets& at) {
        multiply(in[0].data<T>() + at[1], in[1].data<T>() + at[2], out[0].data<T>() + at[0]);
      });
    });
  };
  return {{{site.dtype(0), shape}}, kernel, as_numbers, operations_of(shape, {multiply.depth})};
}

int64_t matmul_multiply_adds(const Site& site) {
  return site.graph.output_of(site.node).type.shape.count() * site.shape(0).back();
}

/// By a matrix or a vector, each row is on its own. By a stack of matrices, the leading axes take part too.
Ints matmul_axes(const Site& site) {
  return axis_range(site.rank(1) > 2 ? 0 : site.rank(0) - 1, site.rank(0));
}

Definition gemm(const Site& site) {
  site.require_float(0);
  for (const size_t input : {1, 2}) site.require_dtype(input, site.dtype(0));
  for (const size_t input : {0, 1}) site.require_rank(input, 2, 2);
  const bool turn_a = site.flag("transA");
  const bool turn_b = site.flag("transB");
  const Shape& a = site.shape(0);
  const Shape& b = site.shape(1);
  if (a[!turn_a] != b[turn_b]) fail("cannot multiply ", a, " by ", b);
  const Shape shape{a[turn_a], b[!turn_b]};
  const Walk walk(shape,
                  {strides_of(shape), broadcast_strides(site.has(2) ? site.shape(2) : Shape(), shape)});
  const auto kernel = [walk, multiply = Product{shape[0], b[turn_b], shape[1], turn_a, turn_b},
                       alpha = site.node.real("alpha", 1),
                       beta = site.node.real("beta", 1)](Tensors in, Tensors out) {
    float* y = out[0].data<float>();
    const float* c = optional_data<float>(in, 2);
    multiply(in[0].data<float>(), in[1].data<float>(), y);
    walk.for_each([&](const Walk::Offsets& at) { y[at[0]] = alpha * y[at[0]] + (c ? beta * c[at[1]] : 0); });
  };
  return {{{site.dtype(0), shape}}, kernel, as_float, operations_of(shape, {b[turn_b]})};
}

int64_t gemm_multiply_adds(const Site& site) {
  return site.graph.output_of(site.node).type.shape.count() * site.shape(0)[site.flag("transA") ? 0 : 1];
}

Ints gemm_axes(const Site& site) { return axis_range(site.flag("transA") ? 0 : 1, 2); }

/// An Einsum equation with a label for every axis. The axes under an ellipsis are labelled with digits,
/// counted from the right so that they broadcast.
struct Equation {
  std::vector<std::string> inputs;
  std::string output;
};

std::string spelled_out(std::string term, int hidden_axes) {
  if (const size_t at = term.find("..."); at != std::string::npos && hidden_axes >= 0)
    term.replace(at, 3, std::string("76543210").substr(Shape::kMaxRank - hidden_axes));
  return term;
}

Equation parse_equation(const Site& site) {
  std::string text = site.node.text("equation");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow);
  Equation equation;
  int hidden_axes = 0;
  for (size_t start = 0; start <= left.size();) {
    const std::string term = left.substr(start, left.find(',', start) - start);
    const int rank = site.rank(equation.inputs.size());
    const int hidden = term.find("...") == std::string::npos
                           ? 0
                           : rank + 3 - static_cast<int>(std::min<size_t>(term.size(), 99));
    if (std::ssize(equation.inputs.emplace_back(spelled_out(term, hidden))) != rank)
      fail("'", term, "' does not fit ", rank, " dimensions");
    hidden_axes = std::max(hidden_axes, hidden);
    start += term.size() + 1;
  }
  std::string implicit = "...";
  for (char label = 'A'; label <= 'z'; ++label)
    if (std::count(left.begin(), left.end(), label) == 1) implicit += label;
  equation.output = spelled_out(arrow == std::string::npos ? implicit : text.substr(arrow + 2), hidden_axes);
  return equation;
}

Ints label_strides(const std::string& labels, const std::string& term, const Shape& shape) {
  const Ints dense = broadcast_strides(shape, shape);
  Ints strides(labels.size());
  for (size_t axis = 0; axis < term.size(); ++axis) strides[labels.find(term[axis])] += dense[axis];
  return strides;
}

Definition einsum(const Site& site) {
  const Equation equation = parse_equation(site);
  const size_t count = equation.inputs.size();
  if (count != site.node.inputs.size()) fail("the equation must have a term for each input");
  std::string labels;
  Ints sides;
  for (size_t i = 0; i < count; ++i) {
    site.require_dtype(i, site.dtype(0));
    for (int axis = 0; axis < site.rank(i); ++axis) {
      const size_t at = std::min(labels.find(equation.inputs[i][axis]), labels.size());
      if (at == labels.size()) labels += equation.inputs[i][axis];
      sides.resize(labels.size(), 1);
      sides[at] = broadcast({sides[at]}, {site.shape(i)[axis]})[0];
    }
  }
  Shape shape;
  for (const char label : equation.output) {
    if (labels.find(label) == std::string::npos) fail("no input has the axis '", label, "'");
    shape.push_back(sides[labels.find(label)]);
  }
  std::vector<Ints> strides{label_strides(labels, equation.output, shape)};
  for (size_t i = 0; i < count; ++i)
    strides.push_back(label_strides(labels, equation.inputs[i], site.shape(i)));
  const auto kernel = [walk = Walk(sides, strides)](Tensors in, Tensors out) {
    visit_number(out[0].dtype(), [&]<typename T>(T) {
      const T one = 1;
      std::array factors{&one, &one, &one};
      for (size_t i = 0; i < in.size(); ++i) factors[i] = in[i].data<T>();
      T* sums = out[0].data<T>();
      std::fill_n(sums, out[0].count(), 0);
      walk.for_each([=](const Walk::Offsets& at) {
        sums[at[0]] =
            plus(sums[at[0]], times(times(factors[0][at[1]], factors[1][at[2]]), factors[2][at[3]]));
      });
    });
  };
  const double operations = std::accumulate(sides.begin(), sides.end(), 1.0, std::multiplies());
  return {{{site.dtype(0), shape}}, kernel, as_numbers, operations};
}

}  // namespace

std::vector<Operator> matrix_operators() {
  return {{"Einsum", einsum, 3},
          {"Gemm", gemm, 3, {.axes = gemm_axes, .multiply_adds = gemm_multiply_adds}},
          {"MatMul", matmul, 2, {.axes = matmul_axes, .multiply_adds = matmul_multiply_adds}}};
}

}  // namespace sinew::operators
