#pragma once

#include <string>

// Keeps passwords and tokens out of messages, results and file names.

namespace sinew::tools {

/// What may be shown of a URL, or of a gst-launch line that starts with `gst:`. A URL loses its user, its
/// password, its fragment and its query, except for small numbers such as `channel=2`. Elsewhere, a value
/// with a name like `password` or `token` becomes `***`. A file's path stays as it is.
std::string public_name(const std::string& name);

/// Cleans a library's message about `name`, which may quote all of it, a part, or a URL that it led to.
std::string without_secrets(const std::string& message, const std::string& name = "");

}  // namespace sinew::tools
