#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "core/base/error.h"

namespace sinew::test {

/// A path under the folder of real models and media, which may be absent.
std::string data_path(const std::string& relative);
bool has_data();

/// A folder that is removed, with what it holds, at the end of the scope.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace sinew::test

// scripts/test names every skipped test, and fails on one in CI.
#define SKIP_WITHOUT_DATA() \
  if (!::sinew::test::has_data()) GTEST_SKIP() << "no test data in " << ::sinew::test::data_path("")

#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT([&] { statement; }, ::testing::ThrowsMessage<::sinew::Error>(::testing::HasSubstr(text)))
