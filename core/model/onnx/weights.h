#pragma once

#include "core/model/onnx/proto.h"

namespace sinew::onnx {

/// Makes constants of a model's tensors, without copying the bytes that the files hold.
class Weights {
 public:
  Weights(std::shared_ptr<Storage> file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

  /// Throws unless the tensor has exactly the data that its type needs.
  std::shared_ptr<const Constant> constant(const TensorProto& proto);

 private:
  struct File {
    std::shared_ptr<Storage> storage;
    size_t size = 0;
  };

  std::shared_ptr<const Constant> external(const TensorProto& proto);
  const File& open(const std::string& location);

  std::shared_ptr<Storage> file_;
  std::string path_;
  /// By real path.
  std::map<std::string, File> external_files_;
};

}  // namespace sinew::onnx
