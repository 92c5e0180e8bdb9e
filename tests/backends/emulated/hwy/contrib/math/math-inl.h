#pragma once

#include <hwy/highway.h>

// NOLINTBEGIN(readability-identifier-naming): the names are Highway's.
namespace hwy::emulated {

template <typename D>
Floats Exp(D, Floats x) {
  return map(x, std::exp);
}
template <typename D>
Floats Tanh(D, Floats x) {
  return map(x, std::tanh);
}

}  // namespace hwy::emulated
// NOLINTEND(readability-identifier-naming)
