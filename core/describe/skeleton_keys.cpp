#include "core/describe/skeleton_keys.h"

#include <glib.h>

#include <map>

#include "core/base/limits.h"
#include "core/describe/skeletons.h"

namespace sinew {
namespace {

/// A mesh of triangles has three for each joint.
constexpr size_t kMaxBones = size_t{4} * kMaxJoints;

std::vector<Bone> read_bones(const IniEntry& entry, const std::vector<std::string>& joints) {
  std::map<std::string_view, int> named;
  for (int index = 0; index < std::ssize(joints); ++index) named.emplace(joints[index], index);
  const auto index_of = [&](const std::string& joint) {
    if (const auto found = named.find(joint); found != named.end()) return found->second;
    guint64 index = 0;
    if (!g_ascii_string_to_unsigned(joint.c_str(), 10, 0, joints.size() - 1, &index, nullptr))
      entry.reject("there is no joint '", excerpt(joint), "'");
    return static_cast<int>(index);
  };

  std::vector<Bone> bones;
  for (const std::string& text : entry.names(entry.separator())) {
    const std::vector<std::string> chain = IniEntry{entry.place, entry.key, text}.names("-");
    if (chain.size() < 2)
      entry.reject("'", excerpt(text), "' is not a chain of joints, such as hip-knee-ankle");
    for (size_t i = 1; i < chain.size(); ++i) bones.push_back({index_of(chain[i - 1]), index_of(chain[i])});
    if (bones.size() > kMaxBones) entry.reject("the bones are over the limit of ", kMaxBones);
  }
  return bones;
}

std::vector<std::string> read_joints(const IniEntry& entry) {
  std::vector<std::string> joints = entry.names(entry.separator());
  if (joints.empty()) entry.reject("expected the joints' names");
  if (std::ssize(joints) > kMaxJoints)
    entry.reject(joints.size(), " joints are over the limit of ", kMaxJoints);
  return joints;
}

}  // namespace

std::shared_ptr<const Skeleton> read_skeleton(const IniSection& section, Skeleton skeleton) {
  const auto* name = section.find("skeleton");
  if (const auto* joints = section.find("joints")) {
    skeleton = {.joints = read_joints(*joints)};
    skeleton.name = name ? name->value : concat("custom-", skeleton.joints.size());
  } else if (name) {
    const auto known = find_skeleton(name->value);
    if (!known) name->reject("expected one of ", join(skeleton_names()), ", or else a list in joints=");
    skeleton = *known;
  }
  if (const auto* bones = section.find("bones")) skeleton.bones = read_bones(*bones, skeleton.joints);
  return std::make_shared<Skeleton>(std::move(skeleton));
}

}  // namespace sinew
