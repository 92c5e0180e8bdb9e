#include "tests/support/data.h"

#include <cstdlib>
#include <filesystem>

#include "tests/support/optional.h"

namespace sinew::test {
namespace {

std::filesystem::path data_folder() {
  const char* folder = std::getenv("SINEW_TEST_DATA");
  return folder ? folder : "../shared/data";
}

}  // namespace

std::string data_path(const std::string& relative) {
  std::string path = data_folder() / relative;
  const bool is_in_a_test = ::testing::UnitTest::GetInstance()->current_test_info();
  if (is_in_a_test && exists(data_folder() / "partial") && !std::filesystem::exists(path))
    skip_for_lack_of(path);
  return path;
}

bool has_data() { return is_directory(data_folder() / "models"); }

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "sinew-test-XXXXXX") {
  if (!mkdtemp(path_.data())) fail("cannot create ", path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace sinew::test
