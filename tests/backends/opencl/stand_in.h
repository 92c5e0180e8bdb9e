#pragma once

#include <string>

namespace sinew::test {

/// Adds to the real driver the extensions that PoCL lacks, by replacing some of the loader's functions in
/// this program. Any file that can be mapped passes for a DMA-BUF.
struct OpenClStandIn {
  /// What devices claim besides their own, when they are opened.
  std::string extensions;
  /// A word for each call that it has served.
  std::string calls;
  /// The descriptor that it was last given.
  int fd = -1;
};

inline OpenClStandIn opencl_stand_in;

}  // namespace sinew::test
