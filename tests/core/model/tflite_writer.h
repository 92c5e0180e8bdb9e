#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/ops/graph.h"

namespace sinew::test {

/// Writes TFLite files. `fields` and `options` are JSON members, as core/model/tflite/schema.fbs names them.
class TfliteWriter {
 public:
  int tensor(const std::string& name, const Shape& shape, const std::string& type = "FLOAT32",
             const std::string& fields = "");
  int input(const std::string& name, const Shape& shape, const std::string& type = "FLOAT32",
            const std::string& fields = "");
  int output(const std::string& name, const Shape& shape, const std::string& type = "FLOAT32",
             const std::string& fields = "");
  int constant(const Tensor& numbers, const std::string& fields = "") {
    return constant(numbers, numbers.shape(), fields);
  }
  /// For numbers that are stored in another shape, or another type, than they stand for.
  int constant(const Tensor& numbers, const Shape& shape, const std::string& fields, std::string type = "");

  /// A name that is not in capitals is a custom operator's, and its `options` are a list of bytes.
  void op(const std::string& name, const std::vector<int>& inputs, const std::vector<int>& outputs,
          const std::string& options_type = "", const std::string& options = "");

  std::string bytes() const;
  std::shared_ptr<const Graph> load() const;

 private:
  std::vector<std::string> tensors_;
  std::vector<std::string> buffers_{"{}"};
  std::vector<std::string> codes_;
  std::vector<std::string> operators_;
  std::vector<int> inputs_;
  std::vector<int> outputs_;
};

}  // namespace sinew::test
