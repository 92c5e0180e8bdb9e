#pragma once

#include <cstddef>
#include <cstdint>

// Numbers in files lie at any address, which GStreamer's macros for reading them do not allow for.

namespace sinew::tools {

inline uint64_t big_endian(const void* at, size_t bytes) {
  uint64_t number = 0;
  for (size_t i = 0; i < bytes; ++i) number = number << 8 | static_cast<const uint8_t*>(at)[i];
  return number;
}

inline uint64_t little_endian(const void* at, size_t bytes) {
  uint64_t number = 0;
  for (size_t i = bytes; i > 0; --i) number = number << 8 | static_cast<const uint8_t*>(at)[i - 1];
  return number;
}

}  // namespace sinew::tools
