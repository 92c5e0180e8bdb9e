#pragma once

#include <string>
#include <string_view>

namespace sinew::gpu {

/// A short name that stands for any text.
std::string digest(std::string_view text);

/// A folder in the user's cache. Trouble with it costs time and nothing else, so nothing here throws.
class DiskCache {
 public:
  explicit DiskCache(const std::string& folder);

  /// Empty if the entry is missing or damaged.
  std::string read(const std::string& name) const;
  void write(const std::string& name, std::string_view content) const;

 private:
  std::string path_;
};

}  // namespace sinew::gpu
