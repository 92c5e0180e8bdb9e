#pragma once

#include "core/model/onnx/external_files.h"
#include "core/model/onnx/proto.h"

namespace sinew::onnx {

/// Makes constants of a model's tensors, without copying the bytes that the files hold.
class Weights {
 public:
  Weights(FileBytes file, const std::string& path, Quotas& quotas)
      : file_(std::move(file)), quotas_(quotas), external_files_(path, quotas.external_bytes) {}

  /// A value with no name, in which float16 is widened to float32. Throws unless the tensor has exactly the
  /// data that its type needs.
  Value constant(const TensorProto& proto);
  /// In the element type that the file has.
  std::shared_ptr<const Constant> stored(const TensorProto& proto);

 private:
  std::shared_ptr<const Constant> external(const TensorProto& proto, const ExternalData& place);

  FileBytes file_;
  Quotas& quotas_;
  ExternalFiles external_files_;
};

}  // namespace sinew::onnx
