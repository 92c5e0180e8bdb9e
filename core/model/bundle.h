#pragma once

#include <string>
#include <vector>

#include "core/model/reading/file_bytes.h"

namespace sinew {

/// A zip archive of TFLite models, such as MediaPipe's `.task`. Nothing in it is ever written to disk.
class Bundle {
 public:
  /// Errors, here and below, name `path`.
  Bundle(FileBytes file, std::string path);

  /// Each is `PATH/ENTRY`.
  std::vector<std::string> model_paths() const;
  /// With no name, the only model.
  FileBytes unpack(std::string_view name) const;

 private:
  FileBytes file_;
  std::string path_;
  std::vector<std::string> models_;
};

}  // namespace sinew
