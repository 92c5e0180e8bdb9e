#pragma once

#include <glib.h>

#include <filesystem>

#include "tests/support/data.h"

namespace sinew::test {

/// Gives a test an empty cache, and collects Sinew's warnings.
class FreshCache {
 protected:
  FreshCache() {
    if (const char* earlier = g_getenv("XDG_CACHE_HOME")) earlier_ = earlier;
    g_setenv("XDG_CACHE_HOME", folder_.path().c_str(), true);
  }

  ~FreshCache() {
    g_setenv("XDG_CACHE_HOME", earlier_.c_str(), true);
    g_log_remove_handler("Sinew", handler_);
  }

  std::vector<std::string> cache_files() const {
    std::vector<std::string> paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_ / "sinew")) {
      if (entry.is_regular_file()) paths.push_back(entry.path());
    }
    return paths;
  }

  ScratchFolder folder_;
  std::vector<std::string> warnings_;

 private:
  static void collect(const char*, GLogLevelFlags, const char* message, void* self) {
    static_cast<FreshCache*>(self)->warnings_.emplace_back(message);
  }

  std::string earlier_;
  guint handler_ = g_log_set_handler("Sinew", G_LOG_LEVEL_WARNING, collect, this);
};

}  // namespace sinew::test
