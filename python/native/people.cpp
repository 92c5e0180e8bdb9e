#include "python/native/people.h"

#include <nanobind/stl/shared_ptr.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "core/image/host_frame.h"
#include "python/native/values.h"

namespace sinew::python {
namespace {

constexpr Keypoint kUnseen{NAN, NAN, NAN, 0};

Tensor floats(const Shape& shape) { return Tensor({DType::Float32, shape}); }

/// Adds `skeleton`, `scores`, `keypoints` and `depth`, from Poses or Parts. A null item is one that is not
/// seen.
template <typename Item>
void add_joints(nb::dict& fields, const std::vector<const Item*>& items,
                const std::shared_ptr<const Skeleton>& skeleton) {
  const int64_t joints = std::ssize(skeleton->joints);
  const Tensor scores = floats({std::ssize(items)});
  const Tensor keypoints = floats({std::ssize(items), joints, 3});
  const Tensor depth = floats({std::ssize(items), joints});
  auto* score = scores.data<float>();
  auto* point = keypoints.data<std::array<float, 3>>();
  auto* z = depth.data<float>();
  for (const Item* item : items) {
    *score++ = item ? item->score : 0;
    for (int64_t joint = 0; joint < joints; ++joint) {
      const Keypoint& keypoint =
          item && joint < std::ssize(item->keypoints) ? item->keypoints[joint] : kUnseen;
      *point++ = {keypoint.x, keypoint.y, keypoint.score};
      *z++ = keypoint.z;
    }
  }
  fields["skeleton"] = skeleton;
  fields["scores"] = to_array(scores);
  fields["keypoints"] = to_array(keypoints);
  fields["depth"] = skeleton->is_3d ? to_array(depth) : nb::none();
}

nb::object world_of(const PoseSet& set, int64_t joints) {
  const Tensor world = floats({std::ssize(set.poses), joints, 3});
  auto* point = world.data<std::array<float, 3>>();
  for (const Pose& pose : set.poses) {
    for (int64_t joint = 0; joint < joints; ++joint)
      *point++ = joint < std::ssize(pose.world) ? pose.world[joint] : std::array{NAN, NAN, NAN};
  }
  return to_array(world);
}

nb::dict part_of_each(const PoseSet& set, const Part& wanted) {
  std::vector<const Part*> parts;
  for (const Pose& pose : set.poses) {
    const auto found = std::ranges::find(pose.parts, wanted.name, &Part::name);
    parts.push_back(found == pose.parts.end() ? nullptr : &*found);
  }
  nb::dict fields;
  add_joints(fields, parts, wanted.skeleton);
  return fields;
}

nb::list masks_of(const PoseSet& set) {
  nb::list masks;
  for (const auto& [coverage, map] : set.masks) {
    const Tensor matrix = Tensor::of<float>({2, 3}, {map.xx, map.xy, map.x0, map.yx, map.yy, map.y0});
    masks.append(nb::make_tuple(to_array(coverage), to_array(matrix)));
  }
  return masks;
}

/// An attribute as floats. Throws unless it has that shape.
Tensor field(nb::handle owner, const char* name, const Shape& shape) {
  const Tensor tensor = to_tensor(owner.attr(name), name);
  if (tensor.shape() != shape)
    fail(ErrorKind::Settings, name, " has the shape ", tensor.shape(), ", and must have ", shape);
  return tensor.as(DType::Float32);
}

std::shared_ptr<const Skeleton> skeleton_of(nb::handle owner) {
  return nb::cast<std::shared_ptr<const Skeleton>>(owner.attr("skeleton"));
}

/// The reverse of `add_joints`. The engine expects finite numbers, so a joint with any other scores zero.
template <typename Item>
std::vector<Item> read_joints(nb::handle owner, int64_t count) {
  const int64_t joints = std::ssize(skeleton_of(owner)->joints);
  const Tensor scores = field(owner, "scores", {count});
  const Tensor keypoints = field(owner, "keypoints", {count, joints, 3});
  const Tensor depth =
      owner.attr("depth").is_none() ? floats({count, joints}) : field(owner, "depth", {count, joints});
  const auto* score = scores.data<float>();
  const auto* point = keypoints.data<std::array<float, 3>>();
  const auto* z = depth.data<float>();
  std::vector<Item> items(count);
  for (Item& item : items) {
    item.score = *score++;
    for (int64_t joint = 0; joint < joints; ++joint, ++point, ++z) {
      const auto [x, y, confidence] = *point;
      const bool is_finite = std::isfinite(x + y + *z + confidence);
      item.keypoints.push_back(is_finite ? Keypoint{x, y, *z, confidence} : Keypoint{});
    }
  }
  return items;
}

void read_world(nb::handle people, PoseSet& set) {
  if (people.attr("world").is_none()) return;
  const int64_t joints = std::ssize(set.skeleton->joints);
  const Tensor world = field(people, "world", {std::ssize(set.poses), joints, 3});
  const auto is_finite = [](const std::array<float, 3>& at) { return std::isfinite(at[0] + at[1] + at[2]); };
  const auto* row = world.data<std::array<float, 3>>();
  for (Pose& pose : set.poses) {
    if (std::all_of(row, row + joints, is_finite)) pose.world.assign(row, row + joints);
    row += joints;
  }
}

void read_parts(nb::handle people, PoseSet& set) {
  for (const auto& [name, arrays] : nb::cast<nb::dict>(people.attr("parts"))) {
    std::vector<Part> parts = read_joints<Part>(arrays, std::ssize(set.poses));
    for (size_t person = 0; person < parts.size(); ++person) {
      if (!(parts[person].score > 0)) continue;
      Part& part = set.poses[person].parts.emplace_back(std::move(parts[person]));
      part.name = to_string(name);
      part.skeleton = skeleton_of(arrays);
    }
  }
}

void read_masks(nb::handle people, PoseSet& set) {
  const nb::object masks = people.attr("raw_masks");
  if (masks.is_none()) return;
  for (const nb::handle mask : masks) {
    const Tensor coverage = to_tensor(mask.attr("coverage"), "a mask");
    if (coverage.dtype() != DType::UInt8 || coverage.shape().rank() != 2 || coverage.count() == 0)
      fail(ErrorKind::Settings, "a mask is ", coverage.type(), ", and must be uint8 [height, width]");
    const Tensor matrix = field(mask, "to_frame", {2, 3});
    const auto* m = matrix.data<float>();
    set.masks.push_back({coverage, {m[0], m[1], m[2], m[3], m[4], m[5]}});
  }
}

nb::tuple joint_names(const Skeleton& skeleton) {
  nb::list names;
  for (const std::string& joint : skeleton.joints) names.append(to_str(joint));
  return nb::tuple(names);
}

nb::tuple bone_ends(const Skeleton& skeleton) {
  nb::list bones;
  for (const auto [from, to] : skeleton.bones) bones.append(nb::make_tuple(from, to));
  return nb::tuple(bones);
}

nb::tuple save_skeleton(const Skeleton& skeleton) {
  return nb::make_tuple(to_str(skeleton.name), joint_names(skeleton), bone_ends(skeleton), skeleton.is_3d);
}

void restore_skeleton(Skeleton& place, const nb::tuple& saved) {
  Skeleton skeleton{.name = to_string(saved[0]), .is_3d = nb::cast<bool>(saved[3])};
  for (const nb::handle joint : saved[1]) skeleton.joints.push_back(to_string(joint));
  for (const nb::handle bone : saved[2])
    skeleton.bones.push_back({nb::cast<int>(bone[0]), nb::cast<int>(bone[1])});
  new (&place) Skeleton(std::move(skeleton));
}

}  // namespace

nb::dict to_fields(const PoseSet& set, const Skeletons& skeletons, bool has_masks) {
  std::vector<const Pose*> poses;
  std::vector<int32_t> ids;
  std::vector<float> boxes;
  for (const Pose& pose : set.poses) {
    poses.push_back(&pose);
    ids.push_back(pose.id);
    boxes.insert(boxes.end(), {pose.box.x, pose.box.y, pose.box.width, pose.box.height});
  }
  nb::dict parts;
  for (const Part& part : skeletons.parts) parts[to_str(part.name)] = part_of_each(set, part);

  nb::dict fields;
  add_joints(fields, poses, skeletons.body);
  fields["ids"] = to_array(Tensor::of({std::ssize(poses)}, ids));
  fields["boxes"] = to_array(Tensor::of({std::ssize(poses), 4}, boxes));
  fields["world"] = skeletons.body->is_3d ? world_of(set, std::ssize(skeletons.body->joints)) : nb::none();
  fields["parts"] = parts;
  fields["raw_masks"] = has_masks ? nb::object(masks_of(set)) : nb::none();
  return fields;
}

PoseSet to_pose_set(nb::handle people) {
  const auto count = static_cast<int64_t>(nb::len(people));
  PoseSet set{skeleton_of(people), read_joints<Pose>(people, count)};
  const Tensor ids = to_tensor(people.attr("ids"), "ids").as(DType::Int32);
  const Tensor boxes = field(people, "boxes", {count, 4});
  for (int64_t person = 0; person < count; ++person) {
    set.poses[person].id = ids.data<int32_t>()[person];
    const auto [x, y, width, height] = boxes.data<std::array<float, 4>>()[person];
    if (std::isfinite(x + y + width + height)) set.poses[person].box = {x, y, width, height};
  }
  read_world(people, set);
  read_parts(people, set);
  read_masks(people, set);
  return set;
}

FrameGeometry frame_geometry_of(nb::handle people) {
  const nb::object size = people.attr("frame_size");
  return to_geometry(frame_size(nb::cast<uint32_t>(size[0]), nb::cast<uint32_t>(size[1])),
                     nb::cast<size_t>(people.attr("orientation")));
}

void bind_skeleton(nb::module_& module) {
  nb::class_<Skeleton>(module, "Skeleton", "The joints that a model gives, and the bones between them.")
      .def_prop_ro(
          "name", [](const Skeleton& skeleton) { return to_str(skeleton.name); }, "Such as 'halpe-26'.")
      .def_prop_ro("joints", joint_names, "The joints' names, in the order of the arrays.")
      .def_prop_ro("bones", bone_ends, "Pairs of indices into `joints`.")
      .def("__repr__",
           [](const Skeleton& skeleton) {
             return to_str(
                 concat("<sinew.Skeleton ", skeleton.name, ": ", skeleton.joints.size(), " joints>"));
           })
      .def("__getstate__", save_skeleton)
      .def("__setstate__", restore_skeleton);
}

}  // namespace sinew::python
