#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sinew::tools {

struct Input {
  /// As the user gave it. It may hold a password, so it serves only to open the input.
  std::string location;
  /// For messages and results: valid UTF-8, free of secrets, and unlike that of any other input.
  std::string name;

  /// Empty for a camera, and for a URL other than `file:`.
  std::optional<std::string> path() const;
  /// A camera, or a URL such as `rtsp:`. Whether an `http:` URL is live shows only once it is open.
  bool is_known_to_be_live() const;
  /// What results in a folder are named after.
  std::string file_name() const;
  /// Writes a line about this input to standard error. `text` may come from a library that quotes the URL.
  void say(const std::string& text) const;
};

/// A folder stands for the photos and videos in it, less those that Sinew wrote.
std::vector<Input> list_inputs(const std::vector<std::string>& operands);

}  // namespace sinew::tools
