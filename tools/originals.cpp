#include "tools/originals.h"

#include <filesystem>
#include <fstream>

#include "core/base/error.h"

namespace sinew::tools {

void protect_original(const std::string& path, std::string_view mark) {
  namespace fs = std::filesystem;
  std::error_code absent;
  // Nothing is replaced through `/dev/stdout`, whatever file it leads to.
  const bool is_descriptor = path.starts_with("/dev/") && fs::is_symlink(path, absent);
  if (is_descriptor || !fs::is_regular_file(path, absent) || fs::is_empty(path, absent)) return;

  constexpr size_t kStartBytes = 256;
  std::string start(kStartBytes, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), kStartBytes);
  const size_t found = start.find(mark);
  if (found == std::string::npos || found > start.find('\n'))
    fail(path, " is not an earlier result of this command. Choose another name, or replace it with --force");
}

}  // namespace sinew::tools
