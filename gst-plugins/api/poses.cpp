#include <algorithm>

#include "gst-plugins/api/boxes.h"
#include "gst-plugins/links/metas.h"
#include "gst-plugins/links/payload.h"

using sinew::DType;
using sinew::Tensor;
using sinew::gst::box_type;

namespace {

template <typename Joints, typename Triple>
SinewTensor* table_of(const Joints& joints, Triple triple) {
  const Tensor table({DType::Float32, {std::ssize(joints), 3}});
  std::transform(joints.begin(), joints.end(), table.data<std::array<float, 3>>(), triple);
  return new SinewTensor{table};
}

SinewTensor* table_of(const std::vector<sinew::Keypoint>& joints) {
  return table_of(joints, [](const sinew::Keypoint& joint) {
    return std::array{joint.x, joint.y, joint.score};
  });
}

/// The skeleton may be null.
char** joint_names_of(const sinew::Skeleton* skeleton) {
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  if (skeleton) {
    for (const std::string& joint : skeleton->joints) g_strv_builder_add(names, joint.c_str());
  }
  return g_strv_builder_end(names);
}

const sinew::Part* find_part(const sinew::Pose& pose, const char* name) {
  const auto found = std::ranges::find(pose.parts, name, &sinew::Part::name);
  return found == pose.parts.end() ? nullptr : &*found;
}

}  // namespace

GType sinew_poses_get_type() { return box_type<SinewPoses>("SinewPoses"); }
GType sinew_pose_get_type() { return box_type<SinewPose>("SinewPose"); }
void sinew_poses_free(SinewPoses* poses) { delete poses; }
void sinew_pose_free(SinewPose* pose) { delete pose; }

SinewPoses* sinew_poses_from_buffer(GstBuffer* buffer) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer), nullptr);
  const auto* meta = sinew::gst::find<sinew::gst::PoseMeta>(buffer);
  return meta ? new SinewPoses{meta->poses} : nullptr;
}

SinewPoses* sinew_poses_from_message(GstMessage* message) {
  g_return_val_if_fail(GST_IS_MESSAGE(message), nullptr);
  const auto* payload =
      sinew::gst::unwrap_payload<sinew::gst::PoseMessage>(gst_message_get_structure(message));
  return payload ? new SinewPoses{payload->poses} : nullptr;
}

GstClockTime sinew_poses_get_source_pts(const SinewPoses* poses) {
  g_return_val_if_fail(poses, GST_CLOCK_TIME_NONE);
  return poses->set->source_pts ? poses->set->source_pts->count() : GST_CLOCK_TIME_NONE;
}

const char* sinew_poses_get_skeleton(const SinewPoses* poses) {
  g_return_val_if_fail(poses, nullptr);
  return poses->set->skeleton ? poses->set->skeleton->name.c_str() : nullptr;
}

char** sinew_poses_get_joint_names(const SinewPoses* poses) {
  g_return_val_if_fail(poses, nullptr);
  return joint_names_of(poses->set->skeleton.get());
}

GList* sinew_poses_get_people(const SinewPoses* poses) {
  g_return_val_if_fail(poses, nullptr);
  GList* people = nullptr;
  for (const sinew::Pose& pose : poses->set->poses)
    people = g_list_prepend(people, new SinewPose{poses->set, &pose});
  return g_list_reverse(people);
}

GList* sinew_poses_get_masks(const SinewPoses* poses) {
  g_return_val_if_fail(poses, nullptr);
  GList* masks = nullptr;
  for (const sinew::Mask& mask : poses->set->masks)
    masks = g_list_prepend(masks, new SinewTensor{mask.coverage, mask.to_frame});
  return g_list_reverse(masks);
}

int sinew_pose_get_id(const SinewPose* pose) {
  g_return_val_if_fail(pose, 0);
  return pose->pose->id;
}

float sinew_pose_get_score(const SinewPose* pose) {
  g_return_val_if_fail(pose, 0);
  return pose->pose->score;
}

void sinew_pose_get_box(const SinewPose* pose, float* x, float* y, float* width, float* height) {
  g_return_if_fail(pose && x && y && width && height);
  const sinew::Rect& box = pose->pose->box;
  std::tie(*x, *y, *width, *height) = std::tie(box.x, box.y, box.width, box.height);
}

gboolean sinew_pose_get_joint(const SinewPose* pose, const char* name, float* x, float* y, float* score) {
  g_return_val_if_fail(pose && name && x && y && score, false);
  const std::vector<std::string>& names = pose->set->skeleton->joints;
  const auto found = std::find(names.begin(), names.end(), name);
  const sinew::Keypoint joint =
      found == names.end() ? sinew::Keypoint() : pose->pose->keypoints[found - names.begin()];
  std::tie(*x, *y, *score) = std::tie(joint.x, joint.y, joint.score);
  return found != names.end();
}

SinewTensor* sinew_pose_get_keypoints(const SinewPose* pose) {
  g_return_val_if_fail(pose, nullptr);
  return table_of(pose->pose->keypoints);
}

SinewTensor* sinew_pose_get_world(const SinewPose* pose) {
  g_return_val_if_fail(pose, nullptr);
  return pose->pose->world.empty() ? nullptr : table_of(pose->pose->world, std::identity());
}

SinewTensor* sinew_pose_get_part(const SinewPose* pose, const char* name, float* score) {
  g_return_val_if_fail(pose && name, nullptr);
  const sinew::Part* part = find_part(*pose->pose, name);
  if (score) *score = part ? part->score : 0;
  return part ? table_of(part->keypoints) : nullptr;
}

SinewTensor* sinew_pose_get_part_depth(const SinewPose* pose, const char* name) {
  g_return_val_if_fail(pose && name, nullptr);
  const sinew::Part* part = find_part(*pose->pose, name);
  if (!part) return nullptr;
  const Tensor depths({DType::Float32, {std::ssize(part->keypoints)}});
  std::ranges::transform(part->keypoints, depths.data<float>(), &sinew::Keypoint::z);
  return new SinewTensor{depths};
}

char** sinew_pose_get_part_joint_names(const SinewPose* pose, const char* name) {
  g_return_val_if_fail(pose && name, nullptr);
  const sinew::Part* part = find_part(*pose->pose, name);
  return joint_names_of(part ? part->skeleton.get() : nullptr);
}
