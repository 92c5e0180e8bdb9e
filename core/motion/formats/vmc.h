#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/motion/formats/frame_record.h"
#include "core/motion/formats/rig.h"

namespace sinew {

/// Where a VMC marionette listens, unless it has been told otherwise.
inline constexpr int kVmcPort = 39539;

/// Makes one person's poses into the OSC messages of the Virtual Motion Capture protocol.
class VmcPerformer {
 public:
  /// Without an id it follows the largest person, for as long as that one stays. Throws as Rig does.
  VmcPerformer(const Skeleton& skeleton, std::optional<int> id);

  /// OSC bundles, each small enough for one Ethernet frame. `seconds` is the time since the sender started.
  std::vector<std::string> packets(const FrameRecord& frame, double seconds);

 private:
  const Pose* choose(const std::vector<Pose>& poses);

  Rig rig_;
  Landmark hips_;
  bool is_id_fixed_;
  std::optional<int> id_;
};

}  // namespace sinew
