#pragma once

#include <algorithm>
#include <string>
#include <string_view>

// For paths that a model's file holds, and so cannot be trusted.

namespace sinew {

inline bool is_control(char letter) { return static_cast<unsigned char>(letter) < ' '; }

/// Whether a path, as written, leads to something below the folder that it starts from. Control characters
/// rule it out, since the system would stop reading at a NUL.
inline bool stays_below(std::string_view path) {
  return !path.empty() && !path.starts_with('/') && std::none_of(path.begin(), path.end(), is_control) &&
         ("/" + std::string(path) + "/").find("/../") == std::string::npos;
}

}  // namespace sinew
