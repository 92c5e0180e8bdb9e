#pragma once

#include "core/base/error.h"

namespace sinew::engine {

std::string& last_error();

/// The body of a C function. A failure becomes its zero: NULL, false or SINEW_FAILED.
template <typename Body>
auto guarded(Body body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception& error) {
    last_error() = error.what();
    return {};
  }
}

template <typename T>
T* required(T* argument, const char* name) {
  if (!argument) fail("the ", name, " is NULL");
  return argument;
}

template <typename Options>
Options or_defaults(const Options* options) {
  return options ? *options : Options{};
}

}  // namespace sinew::engine
