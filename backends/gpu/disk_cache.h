#pragma once

#include <atomic>
#include <string>
#include <string_view>

namespace sinew::gpu {

/// A short name that stands for any text.
std::string digest(std::string_view text);

/// A folder in the user's cache, which any number of threads and processes may use. Trouble with it costs
/// time and nothing else, so nothing here throws.
class DiskCache {
 public:
  /// Of all such folders together, those of other versions too. Past it, what has lain unused longest goes.
  static constexpr size_t kMostBytes = 256 << 20;

  explicit DiskCache(const std::string& folder);

  /// Empty if the entry is missing or damaged.
  std::string read(const std::string& name) const;
  void write(const std::string& name, std::string_view content) const;

 private:
  std::string path_;
  mutable std::atomic<unsigned> writes_ = 0;
};

}  // namespace sinew::gpu
