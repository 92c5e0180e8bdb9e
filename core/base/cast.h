#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "core/base/half.h"

namespace sinew {

/// Converts as C++ does, and is defined for every input: a float saturates when it becomes an integer, and
/// NaN becomes 0.
template <typename To, typename From>
To cast(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return sinew::cast<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Half>) {
    return Half(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    if (value >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
    if (value <= static_cast<From>(std::numeric_limits<To>::min())) return std::numeric_limits<To>::min();
    return std::isnan(value) ? 0 : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace sinew
