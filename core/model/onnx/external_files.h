#pragma once

#include <map>
#include <string>

#include "core/model/reading/file_bytes.h"
#include "core/model/reading/quota.h"

namespace sinew::onnx {

/// The files of weights that a model names. None may lie outside the model's folder.
class ExternalFiles {
 public:
  ExternalFiles(std::string model_path, Quota& bytes) : model_path_(std::move(model_path)), bytes_(bytes) {}

  /// Reads each file once, however it is named.
  const FileBytes& open(std::string_view location);

 private:
  std::string model_path_;
  Quota& bytes_;
  std::map<std::string, FileBytes> by_real_path_;
  std::map<std::string, const FileBytes*, std::less<>> by_location_;
};

}  // namespace sinew::onnx
