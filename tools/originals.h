#pragma once

#include <string>
#include <string_view>

namespace sinew::tools {

/// Throws if writing to `path` would replace anything but an empty file or an earlier result, which is known
/// by `mark` in its first line.
void protect_original(const std::string& path, std::string_view mark);

}  // namespace sinew::tools
