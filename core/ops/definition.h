#pragma once

#include <vector>

#include "core/ops/operator.h"

// An operator is written as one function from a Site to a Definition, and listed as one row in its
// family's table, with its traits. Operator::survey and Operator::bind each keep their half of the result.

namespace sinew::operators {

using Tensors = std::span<const Tensor>;

/// A node, seen with the types of its inputs.
struct Site {
  const Graph& graph;
  const Node& node;
  /// False while only the types are wanted: large tables can then be left unmade.
  bool binding = false;
  /// What the kernel will hold: `scratch` adds to it, and so does a definition that makes tables.
  mutable double held_bytes = 0;

  bool has(size_t input) const { return node.has_input(input); }
  bool flag(std::string_view attribute, bool fallback = false) const;
  const TensorType& type(size_t input) const;
  const Shape& shape(size_t input) const { return type(input).shape; }
  DType dtype(size_t input) const { return type(input).dtype; }
  int rank(size_t input) const { return shape(input).rank(); }

  /// An input that decides a shape. Each throws DataDependentShape unless it is constant.
  Tensor constant(size_t input) const;
  Ints ints(size_t input, const Ints& if_absent = {}) const;
  int64_t integer(size_t input) const;
  /// An input that lists axes, as axes of the first input.
  Ints axes(size_t input, const Ints& if_absent) const;
  /// The number in an input that is a float32 constant of one element.
  std::optional<float> scalar(size_t input) const;

  /// The attribute `axis`, as an axis of the first input.
  int axis(int64_t fallback) const;
  /// The position of a text attribute among `choices`, of which the first is the default.
  int choice(std::string_view attribute, std::initializer_list<std::string_view> choices) const;
  /// Working memory for the kernel.
  Tensor scratch(DType dtype, int64_t count) const;

  // These pass over an optional input that is left out, except for the first input.
  void require_float(size_t input) const;
  void require_dtype(size_t input, DType wanted) const;
  void require_count(size_t input, int64_t count) const;
  /// For a list with a number or two for each axis, or one for each output.
  void require_short(size_t input) const;
  void require_shape(size_t input, const Shape& wanted) const;
  void require_rank(size_t input, int least, int most = Shape::kMaxRank) const;
};

/// The type in which a kernel sees tensors of a type. Converting around a kernel saves an instance of
/// it for every type.
using View = DType (*)(DType);
/// float32, float64, int64 or bool.
DType as_numbers(DType dtype);
/// float32 or, for integers and bool, int64.
DType as_float_or_int(DType dtype);
DType as_float(DType dtype);

struct Definition {
  std::vector<TensorType> outputs;
  /// It is given every output, also those that the node leaves out, and is not run if all are empty.
  Kernel kernel;
  View view = nullptr;
  /// Multiply-adds or their like, where there are many more than elements.
  double operations = 0;
};

/// The product of some counts, which may be past any integer.
double operations_of(std::initializer_list<int64_t> factors);
double operations_of(const Shape& result, std::initializer_list<int64_t> factors_for_each_element);

/// For a result that is known already.
Definition known(const Tensor& result);

/// Gives each entry of a table the same definition, which finds its entry again with `entry_of`.
template <typename Table>
void add_rows(std::vector<Operator>& rows, const Table& table, Definition (*define)(const Site&),
              size_t most_inputs, const Traits& traits) {
  for (const auto& entry : table) rows.push_back({entry.name, define, most_inputs, traits});
}

/// The same, for elementwise operators whose entries have further traits of their own.
template <typename Table>
void add_elementwise_rows(std::vector<Operator>& rows, const Table& table, Definition (*define)(const Site&),
                          size_t most_inputs) {
  for (const auto& entry : table) {
    rows.push_back({entry.name, define, most_inputs, entry.traits});
    rows.back().traits.elementwise = true;
  }
}

template <typename Table>
const auto& entry_of(const Table& table, const Site& site) {
  return *std::find_if(std::begin(table), std::end(table), [&](auto& e) { return e.name == site.node.op; });
}

// Answers that several operators give to the queries among their traits.

inline bool always(const Site&) { return true; }

/// The attribute `axis`.
template <int kDefault>
Ints one_axis(const Site& site) {
  return {site.axis(kDefault)};
}

/// All but the first, which counts the items of a batch.
Ints axes_of_an_item(const Site& site);

/// Keeps the first input between the inputs of these numbers, if they are constants. 0 is no bound.
std::optional<Activation> clamp_between(const Site& site, size_t low, size_t high);

/// Null for an optional input that is left out.
template <typename T = std::byte>
const T* optional_data(Tensors inputs, size_t index) {
  return index < inputs.size() ? inputs[index].data<T>() : nullptr;
}

/// Throws for an ONNX element type that Sinew lacks.
DType supported_dtype(int64_t onnx_number);

/// An axis that may count from the end.
int wrap_axis(int64_t axis, int rank);
/// The axes from `first` up to, but without, `last`.
Ints axis_range(int first, int last);
/// Which of `rank` axes are listed. None may be there twice.
std::array<bool, Shape::kMaxRank> axis_set(const Ints& axes, int rank);
/// The product of the sides from `first` up to, but without, `last`.
int64_t product(const Shape& shape, int first, int last);
/// The sides from `first` up to, but without, `last`, after those of `start`.
Shape sides_of(const Shape& shape, int first, int last, Shape start = {});

/// A tensor seen as [outer, side, inner] around one axis.
struct Lanes {
  Lanes(const Shape& shape, int axis)
      : outer(product(shape, 0, axis)), side(shape[axis]), inner(product(shape, axis + 1, shape.rank())) {}

  int64_t outer;
  int64_t side;
  int64_t inner;
};

}  // namespace sinew::operators
