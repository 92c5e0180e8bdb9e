#include "tests/support/data.h"

#include <cstdlib>
#include <filesystem>

namespace sinew::test {

std::string data_path(const std::string& relative) {
  const char* folder = std::getenv("SINEW_TEST_DATA");
  return concat(folder ? folder : "../shared/data", "/", relative);
}

bool has_data() { return std::filesystem::is_directory(data_path("models")); }

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "sinew-test-XXXXXX") {
  if (!mkdtemp(path_.data())) fail("cannot create ", path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace sinew::test
