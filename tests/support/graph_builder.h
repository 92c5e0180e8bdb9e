#pragma once

#include <string>
#include <vector>

#include "core/ops/graph.h"

namespace sinew::test {

/// Floats drawn evenly from [low, high), the same for the same seed.
Tensor random_tensor(const Shape& shape, unsigned seed, float low = -1, float high = 1);

/// The largest difference between two tensors, as a share of the largest magnitude in `expected`.
/// Infinite when their shapes differ or only one holds a NaN.
double relative_error(const Tensor& actual, const Tensor& expected);

/// Writes small graphs in Sinew's own operators.
class GraphBuilder {
 public:
  ValueId input(const std::string& name, const Shape& shape, DType dtype = DType::Float32);
  ValueId constant(const Tensor& tensor);
  ValueId weights(const Shape& shape);
  ValueId ints(const std::vector<int64_t>& values);
  ValueId scalar(float value);
  ValueId node(const std::string& op, std::vector<ValueId> inputs, Attributes attributes = {});
  std::vector<ValueId> node_with_outputs(const std::string& op, std::vector<ValueId> inputs, int output_count,
                                         Attributes attributes = {});
  ValueId name(ValueId value, const std::string& name);
  ValueId output(ValueId value, const std::string& name);

  Graph& graph() { return graph_; }

 private:
  std::string fresh_name() const;

  Graph graph_{.path = "test graph"};
};

}  // namespace sinew::test
