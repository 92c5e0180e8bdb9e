#include "backends/cpu/cgroup.h"

#include <climits>
#include <cmath>
#include <fstream>

namespace sinew::cpu {
namespace {

/// For no limit, version 2 says `max` and version 1 says -1.
std::optional<int> cores_of(const std::string& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group + "/cpu.max") >> quota >> period)) {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::fmin(std::ceil(quota / period), INT_MAX));
}

}  // namespace

std::optional<int> cgroup_cores(const std::string& root) {
  std::optional<int> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (is_version_2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // Each parent's limit holds too, and a container may have its own group mounted as the topmost.
    path += '/';
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      const std::optional<int> cores = cores_of(mount + path.substr(0, end));
      if (cores && (!least || *cores < *least)) least = cores;
    }
  }
  return least;
}

}  // namespace sinew::cpu
