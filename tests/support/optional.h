#pragma once

#include <glib.h>
#include <gtest/gtest.h>

#include <string>

namespace sinew::test {

/// Ends the running test as skipped, from any depth of calls on its own thread.
[[noreturn]] inline void skip_for_lack_of(const std::string& what) {
  [&] { GTEST_SKIP() << "there is no " << what; }();
  // GoogleTest takes this exception to mean that the outcome has been recorded already.
  throw ::testing::AssertionException({::testing::TestPartResult::kSkip, __FILE__, __LINE__, what.c_str()});
}

/// For a tool that not every system has a package of.
inline void skip_without_program(const char* name) {
  g_autofree char* path = g_find_program_in_path(name);
  if (!path) skip_for_lack_of(std::string("program ") + name);
}

inline void skip_without_element(const char* name) {
  int status = -1;
  g_spawn_command_line_sync((std::string("gst-inspect-1.0 --exists ") + name).c_str(), nullptr, nullptr,
                            &status, nullptr);
  if (status != 0) skip_for_lack_of(std::string("element ") + name);
}

}  // namespace sinew::test
