#include "backends/cpu/processor.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "core/base/error.h"

namespace sinew::cpu {
namespace {

// The middle cores of a three-cluster phone have about 70% of the fastest one's capacity and are worth
// using. Little cores have at most half.
constexpr double kBigShare = 0.65;

long read_number(int core, const char* file, long fallback) {
  long number = 0;
  std::ifstream in(concat("/sys/devices/system/cpu/cpu", core, "/", file));
  return in >> number ? number : fallback;
}

/// Intel's efficiency cores are told apart by their performance counters, whose file holds a range of ids.
bool is_efficiency_core(int core) {
  int first = 0, last = 0;
  char dash = 0;
  std::ifstream in("/sys/devices/cpu_atom/cpus");
  return in >> first >> dash >> last && core >= first && core <= last;
}

long speed_of(int core) {
  const long speed = read_number(core, "cpu_capacity", read_number(core, "cpufreq/cpuinfo_max_freq", 0));
  return is_efficiency_core(core) ? speed / 2 : speed;
}

}  // namespace

std::vector<Core> allowed_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0) return {};
  std::vector<Core> cores;
  for (int id = 0; id < CPU_SETSIZE; ++id) {
    if (!CPU_ISSET(id, &allowed)) continue;
    cores.push_back(
        {id, speed_of(id), static_cast<int>(read_number(id, "topology/thread_siblings_list", id))});
  }
  return cores;
}

BigCores choose_big_cores(const std::vector<Core>& cores) {
  long fastest = 0;
  for (const Core& core : cores) fastest = std::max(fastest, core.speed);
  BigCores big;
  std::set<int> physical;
  for (const Core& core : cores) {
    if (core.speed < kBigShare * fastest) continue;
    big.ids.push_back(core.id);
    physical.insert(core.first_sibling);
  }
  big.count = std::max<int>(1, physical.size());
  if (big.ids.size() == cores.size()) big.ids.clear();
  return big;
}

std::string processor_name() {
  std::ifstream in("/proc/cpuinfo");
  for (std::string line; std::getline(in, line);) {
    const size_t colon = line.find(": ");
    const bool names_it = line.starts_with("model name") || line.starts_with("Model");
    if (names_it && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

}  // namespace sinew::cpu
