#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/describe/skeleton.h"

namespace sinew::tools {

struct SavedStream;

/// What the poses of an input consist of, which is known before its first frame.
struct PoseLayout {
  struct Part {
    std::string name;
    std::shared_ptr<const Skeleton> skeleton;
  };

  std::shared_ptr<const Skeleton> skeleton;
  std::vector<Part> parts;
};

struct Input {
  /// As the user gave it. It may hold a password, so it serves only to open the input.
  std::string location;
  /// For messages and results: valid UTF-8, free of secrets, and unlike that of any other input.
  std::string name;
  /// Null unless the input is a pose file, or one stream of several in it.
  std::shared_ptr<const SavedStream> saved;
  /// A saved stream brings its own, and the others get the model's.
  PoseLayout layout;

  /// Empty for a camera, and for a URL other than `file:`.
  std::optional<std::string> path() const;
  /// A camera, or a URL such as `rtsp:`. Whether an `http:` URL is live shows only once it is open.
  bool is_known_to_be_live() const;
  /// What results in a folder are named after.
  std::string file_name() const;
  /// Writes a line about this input to standard error. `text` may come from a library that quotes the URL.
  void say(const std::string& text) const;
};

/// A folder stands for the photos and videos in it, less those that Sinew wrote, or else for its pose files.
/// A pose file stands for its streams.
std::vector<Input> list_inputs(const std::vector<std::string>& operands);

}  // namespace sinew::tools
