#pragma once

#include <string>
#include <string_view>

namespace sinew {

/// A text file's content as UTF-8. A byte-order mark says when it is UTF-16. Errors name `path`.
std::string decode_text(std::string content, const std::string& path);

/// Without the spaces and invisible characters at that end, such as a no-break space or a byte-order mark.
std::string_view trim_start(std::string_view text);
std::string_view trim_end(std::string_view text);
inline std::string_view trim(std::string_view text) { return trim_end(trim_start(text)); }

/// Valid UTF-8 that is safe in a message. Control characters and stray bytes are written as in `\x1b`, so
/// names that differ still differ.
std::string printable(std::string_view text);

}  // namespace sinew
