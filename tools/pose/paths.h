#pragma once

#include <set>
#include <string>
#include <vector>

namespace sinew::tools {

/// In lower case, without the dot. Empty if there is none.
std::string extension_of(const std::string& path);

/// Decides where each output goes, so that none replaces an input or another output.
class OutputPaths {
 public:
  explicit OutputPaths(const std::vector<std::string>& inputs);

  /// A folder that exists, a path that ends in a slash or, with many inputs, one with no extension.
  bool is_folder(const std::string& given) const;
  /// Throws if the path is taken. Creates its folder.
  std::string claim(const std::string& path);
  /// The input's name with a new ending, numbered if that is taken.
  std::string claim_in(const std::string& folder, const std::string& input, const std::string& ending);
  bool is_taken(const std::string& path) const;
  /// The path, or a numbered one where it holds something already.
  std::string unused_like(const std::string& path) const;

 private:
  bool many_;
  /// Each file's identity, which is the same under any of its names.
  std::set<std::string> taken_;
};

}  // namespace sinew::tools
