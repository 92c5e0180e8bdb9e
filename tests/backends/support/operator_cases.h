#pragma once

#include <functional>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "tests/support/graph_builder.h"

namespace sinew::test {

/// A graph together with numbers for its inputs.
class Example : public GraphBuilder {
 public:
  /// An input of floats from -1 to 1.
  ValueId in(const Shape& shape);
  ValueId in(const Tensor& tensor);

  const std::map<std::string, Tensor>& inputs() const { return inputs_; }

 private:
  std::map<std::string, Tensor> inputs_;
};

struct OperatorCase {
  std::string name;
  /// Returns an output. It may add others itself.
  std::function<ValueId(Example&)> build;

  Example example() const;
};

const std::vector<OperatorCase>& operator_cases();

inline void PrintTo(const OperatorCase& operator_case, std::ostream* out) { *out << operator_case.name; }

}  // namespace sinew::test
