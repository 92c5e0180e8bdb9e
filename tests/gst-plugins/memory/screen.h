#pragma once

#include <glib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>

#include "core/base/error.h"

namespace sinew::test {

/// An X server of the test's own.
class Screen {
 public:
  Screen() {
    const char* command[] = {"Xvfb", "-displayfd", "1", "-noreset",   "-nolisten",
                             "tcp",  "-screen",    "0", "800x600x24", nullptr};
    int output = -1;
    const auto flags = static_cast<GSpawnFlags>(G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                                G_SPAWN_STDERR_TO_DEV_NULL);
    if (!g_spawn_async_with_pipes(nullptr, const_cast<char**>(command), nullptr, flags, nullptr, nullptr,
                                  &pid_, nullptr, &output, nullptr, nullptr))
      fail("cannot start Xvfb");
    std::string display = ":";
    for (char digit = 0; read(output, &digit, 1) == 1 && digit != '\n';) display += digit;
    close(output);
    g_setenv("DISPLAY", display.c_str(), true);
    g_setenv("GST_VULKAN_WINDOW", "xcb", true);
  }

  ~Screen() {
    g_unsetenv("DISPLAY");
    g_unsetenv("GST_VULKAN_WINDOW");
    kill(pid_, SIGTERM);
    waitpid(pid_, nullptr, 0);
  }

 private:
  GPid pid_ = 0;
};

}  // namespace sinew::test
