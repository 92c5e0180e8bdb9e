#pragma once

#include <cstddef>
#include <string>

// Ways to measure and cap a process that also hold under a sanitizer.

namespace sinew::test {

bool is_sanitized();

/// Bytes allocated and not yet freed. Resident memory would count what a sanitizer holds back.
size_t heap_in_use();

/// Goes before a shell command, to cap its memory and processor time. Ends in a semicolon.
std::string cap(size_t megabytes, int seconds);

}  // namespace sinew::test
