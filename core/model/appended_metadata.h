#pragma once

#include <map>
#include <string>
#include <string_view>

namespace sinew {

/// What Ultralytics says of a TFLite export in a zip archive at the file's end, under the keys that its ONNX
/// exports have. Empty for any other file.
std::map<std::string, std::string> appended_metadata(std::string_view file);

}  // namespace sinew
