#pragma once

#include <string>

#include "core/model/tensor.h"

namespace sinew {

Tensor read_npy(const std::string& path);
void write_npy(const std::string& path, const Tensor& tensor);

}  // namespace sinew
