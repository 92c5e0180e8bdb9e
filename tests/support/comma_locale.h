#pragma once

#include <clocale>
#include <cstdlib>
#include <locale>

#include "tests/support/process.h"

namespace sinew::test {

/// While it lasts, C and C++ both write 1234.5 as a German does. No locale need be installed.
class CommaLocale {
 public:
  CommaLocale() {
    setenv("LOCPATH", folder().c_str(), 1);
    const bool is_set = std::setlocale(LC_ALL, kName) != nullptr;
    unsetenv("LOCPATH");
    if (!is_set || std::to_string(0.5) != "0,500000") fail("cannot set a locale with a decimal comma");
    std::locale::global(std::locale(std::locale::classic(), new Punctuation));
  }
  ~CommaLocale() { std::locale::global(std::locale::classic()); }
  CommaLocale(const CommaLocale&) = delete;
  CommaLocale& operator=(const CommaLocale&) = delete;

  /// The same for another program.
  static Variables variables() { return {{"LOCPATH", folder()}, {"LC_ALL", kName}}; }

 private:
  static constexpr const char* kName = "comma";

  struct Punctuation final : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };

  static const std::string& folder() {
    static const ScratchFolder kFolder;
    // Latin-1 is much quicker to compile than UTF-8.
    static const std::string kLog =
        output_of(concat("localedef -i de_DE -f ISO-8859-1 '", kFolder / kName, "'"));
    return kFolder.path();
  }
};

}  // namespace sinew::test
