#pragma once

#include "core/pose/pose.h"
#include "gst-plugins/api/sinew/sinew.h"

// What the public handles hold. Each is a cheap copy of shared, immutable data.

struct _SinewPoses {
  std::shared_ptr<const sinew::PoseSet> set;
};

struct _SinewPose {
  std::shared_ptr<const sinew::PoseSet> set;
  const sinew::Pose* pose;
};

struct _SinewTensor {
  sinew::Tensor tensor;
  sinew::Affine to_frame;
};

namespace sinew::gst {

template <typename Box>
void free_box(gpointer box) {
  delete static_cast<Box*>(box);
}

template <typename Box>
GType box_type(const char* name) {
  static const GType type = g_boxed_type_register_static(
      name, [](gpointer box) -> gpointer { return new Box(*static_cast<Box*>(box)); }, free_box<Box>);
  return type;
}

}  // namespace sinew::gst
