#include "core/motion/formats/vmc.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/motion/formats/metric.h"
#include "core/pose/measure.h"

namespace sinew {
namespace {

constexpr size_t kMostPacketBytes = 1400;
/// The values of `/VMC/Ext/OK`.
constexpr uint32_t kLoaded = 1;
constexpr uint32_t kCalibrated = 3;
constexpr uint32_t kNormalMode = 0;

/// OSC's numbers are big-endian, and its strings end in one to four zeros, at a multiple of four bytes.
std::string osc(uint32_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16), static_cast<char>(number >> 8),
          static_cast<char>(number)};
}
std::string osc(float number) { return osc(std::bit_cast<uint32_t>(number)); }
std::string osc(const std::string& text) { return text + std::string(4 - text.size() % 4, '\0'); }

/// VMC has Unity's axes, which are the rig's with x reversed.
std::string transform_message(const std::string& address, const std::string& name, Vec3 position,
                              const Quaternion& rotation) {
  std::string message = osc(address) + osc(",sfffffff") + osc(name);
  for (const float number :
       {-position.x, position.y, position.z, rotation.v.x, -rotation.v.y, -rotation.v.z, rotation.w})
    message += osc(number);
  return message;
}

std::vector<std::string> in_bundles(const std::vector<std::string>& messages) {
  // This time tag means "at once".
  const std::string head = osc("#bundle") + osc(0u) + osc(1u);
  std::vector<std::string> bundles{head};
  for (const std::string& message : messages) {
    const std::string element = osc(static_cast<uint32_t>(message.size())) + message;
    if (bundles.back().size() + element.size() > kMostPacketBytes) bundles.push_back(head);
    bundles.back() += element;
  }
  return bundles;
}

}  // namespace

VmcPerformer::VmcPerformer(const Skeleton& skeleton, std::optional<int> id)
    : rig_(skeleton),
      hips_(find_landmark(skeleton, "mid_hip").value()),
      is_id_fixed_(id.has_value()),
      id_(id) {}

const Pose* VmcPerformer::choose(const std::vector<Pose>& poses) {
  auto chosen = std::ranges::find_if(poses, [&](const Pose& pose) { return pose.id == id_; });
  if (chosen == poses.end() && !is_id_fixed_)
    chosen = std::ranges::max_element(poses, {},
                                      [](const Pose& pose) { return pose.box.width * pose.box.height; });
  if (chosen == poses.end()) return nullptr;
  id_ = chosen->id;
  return has_body(*chosen) ? &*chosen : nullptr;
}

std::vector<std::string> VmcPerformer::packets(const FrameRecord& frame, double seconds) {
  std::vector<std::string> messages;
  const Pose* chosen = choose(frame.set.poses);
  const std::optional<Pose> pose = chosen ? std::optional(frame.centred(*chosen)) : std::nullopt;
  if (pose) {
    std::vector<float> scores;
    for (const Keypoint& joint : pose->keypoints) scores.push_back(joint.score);
    const std::vector<Quaternion> rotations = rig_.rotations(joints_in_space(*pose), scores);
    const float off_centre = hips_.in(pose->keypoints).x;
    messages.push_back(
        transform_message("/VMC/Ext/Root/Pos", "root", {off_centre * metres_per_pixel(*pose), 0, 0}, {}));
    for (size_t i = 0; i < rotations.size(); ++i) {
      const Rig::Bone& bone = rig_.bones()[i];
      const Vec3 position = bone.parent < 0 ? Vec3{0, rig_.hip_height(rotations), 0} : bone.offset;
      messages.push_back(transform_message("/VMC/Ext/Bone/Pos", bone.name, position, rotations[i]));
    }
  }
  messages.push_back(osc("/VMC/Ext/OK") + osc(",iiii") + osc(kLoaded) + osc(kCalibrated) + osc(kNormalMode) +
                     osc(pose ? 1u : 0u));
  messages.push_back(osc("/VMC/Ext/T") + osc(",f") + osc(static_cast<float>(seconds)));
  return in_bundles(messages);
}

}  // namespace sinew
