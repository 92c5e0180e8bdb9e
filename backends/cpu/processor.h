#pragma once

#include <string>
#include <vector>

namespace sinew::cpu {

/// One logical processor, as Linux describes it.
struct Core {
  int id = 0;
  /// In any unit, or zero if unknown.
  long speed = 0;
  /// The lowest id among the hardware threads of its physical core.
  int first_sibling = 0;
};

/// The cores that inference should use. A slow core would hold up the others at every step.
struct BigCores {
  /// Physical cores, so a pair of hardware threads counts once.
  int count = 1;
  /// Where threads may run. Empty when all cores are alike, and the scheduler can choose.
  std::vector<int> ids;
};

/// Those that this process may run on.
std::vector<Core> allowed_cores();
BigCores choose_big_cores(const std::vector<Core>& cores);

std::string processor_name();

}  // namespace sinew::cpu
