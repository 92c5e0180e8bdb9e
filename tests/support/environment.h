#pragma once

#include <cstdlib>
#include <string>

namespace sinew::test {

/// For the variables that ask for a longer run.
inline int number_from(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text ? std::stoi(text) : otherwise;
}

}  // namespace sinew::test
