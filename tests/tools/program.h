#pragma once

#include <glib.h>

#include <map>
#include <string>
#include <vector>

#include "tests/support/data.h"

namespace sinew::test {

struct Outcome {
  /// -1 if a signal killed it.
  int status = 0;
  std::string out;
  std::string err;
};

/// The `sinew` command, started as a user would, but with none of this machine's settings for downloads,
/// displays or models.
class Program {
 public:
  /// `home` is its working folder and holds its cache.
  Program(const ScratchFolder& home, const std::vector<std::string>& arguments,
          const std::map<std::string, std::string>& environment = {});
  ~Program();

  void interrupt() const;
  Outcome wait();

 private:
  ScratchFolder streams_;
  GPid pid_ = 0;
};

/// Empty if the file does not exist.
std::string text_in(const std::string& path);
std::vector<std::string> lines_of(const std::string& text);
/// Sorted.
std::vector<std::string> files_in(const std::string& folder);

}  // namespace sinew::test
