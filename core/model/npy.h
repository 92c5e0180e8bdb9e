#pragma once

#include <string>

#include "core/model/reading/file_bytes.h"

namespace sinew {

Tensor read_npy(const std::string& path);
/// The tensor may be a view of the file.
Tensor parse_npy(const FileBytes& file);
/// NumPy ends a header with `), }`. By this ending, Sinew tells its own results from users' arrays.
inline constexpr std::string_view kOwnNpyHeaderEnd = ") }";
void write_npy(const std::string& path, const Tensor& tensor);

}  // namespace sinew
