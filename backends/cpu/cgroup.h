#pragma once

#include <optional>
#include <string>

namespace sinew::cpu {

/// How many cores' worth of time this process's control groups allow it, rounded up, if they set a limit.
/// Containers and services do. `/proc` and `/sys` are looked for under `root`.
std::optional<int> cgroup_cores(const std::string& root = "");

}  // namespace sinew::cpu
