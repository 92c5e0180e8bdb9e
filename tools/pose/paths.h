#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tools/pose/input.h"
#include "tools/pose/provenance.h"

namespace sinew::tools {

/// In lower case, without the dot. Empty if there is none.
std::string extension_of(const std::string& path);
/// Up to `size` bytes of a file. Empty if it cannot be read.
std::string read_part(const std::string& path, int64_t offset, size_t size);
/// Standard output, a device or a pipe, which is written to where it is.
bool is_stream(const std::string& path);
/// Tells the user that a camera's result goes to `path`, since `wanted` holds something.
void say_it_is_kept(const std::string& wanted, const std::string& path, OutputKind kind);

/// Decides where each output goes, so that none replaces an input, another output or an original. Any thread
/// may ask.
class OutputPaths {
 public:
  /// With `force`, any file but an input or the rules file may be replaced.
  OutputPaths(const std::vector<Input>& inputs, const std::string& rules, bool force);

  /// Throws if the path is taken. Creates its folder.
  std::string claim(const std::string& path);
  /// The input's name with a new ending, numbered if that is taken.
  std::string claim_in(const std::string& folder, const Input& input, const std::string& ending);
  bool is_taken(const std::string& path) const;

  /// Throws if the path holds what a result must not replace.
  void check_replaceable(const std::string& path, OutputKind kind) const;
  /// For a camera's recording: the path, or a numbered one where it holds something already.
  std::string claim_unused_like(const std::string& path);
  /// For a further file that the user has not named: `out-person2.trc` beside `out.trc`, numbered if need be.
  std::string claim_beside(const std::string& path, const std::string& addition, OutputKind kind);
  /// The files that are named as `claim_beside` would, with this addition and a number, but are not taken.
  std::set<std::string> unclaimed_beside(const std::string& path, const std::string& addition) const;
  /// For a part of a result: `out.partial.mp4` in place of `out.mp4`.
  std::string partial_like(const std::string& path, OutputKind kind) const;

 private:
  bool force_;
  mutable std::recursive_mutex mutex_;
  /// Each file's identity, which is the same under any of its names.
  std::set<std::string> taken_;
};

}  // namespace sinew::tools
