#pragma once

#include "tests/support/process.h"

namespace sinew::test {

using Outcome = Process::Outcome;
using Words = std::vector<std::string>;

/// With what a shell, a URL, a gst-launch line or a format string would each take amiss.
inline const std::string kOddName = R"(l'été "à" 100%s %20 !#1 $x\y;z=&?)";

/// The `sinew` command as a user would start it, but with none of this machine's settings for downloads,
/// displays or models. `home` is its working folder and holds its cache.
Launch sinew_at(const std::string& home, Words arguments, Variables variables = {});

std::vector<std::string> lines_of(const std::string& text);
/// Sorted.
std::vector<std::string> files_in(const std::string& folder);

}  // namespace sinew::test
