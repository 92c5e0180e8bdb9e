#include "core/pose/drawing.h"

#include "python/native/people.h"
#include "python/native/threads.h"
#include "python/native/values.h"

namespace sinew::python {
namespace {

/// The array is the package's own copy of the picture, so it may be written to.
void draw(const Pixels& canvas, bool is_bgr, nb::handle people, float min_keypoint_score, float line_width,
          bool boxes, bool masks) {
  const Image image = to_image(canvas, is_bgr);
  const PoseSet set = to_pose_set(people);
  const DrawStyle style{
      .min_keypoint_score = min_keypoint_score, .line_width = line_width, .boxes = boxes, .masks = masks};
  without_gil([&] {
    DrawList list;
    draw_poses(set, style, image.size, list);
    paint(list, image);
  });
}

/// White on black is the coverage itself, at the size of the frame.
nb::object masks_in_frame(nb::handle people) {
  const PoseSet set = to_pose_set(people);
  const Size size = frame_geometry_of(people).stored;
  const int64_t count = std::ssize(set.masks);
  const Tensor masks({DType::UInt8, {count, size.height, size.width}});
  without_gil([&] {
    for (int64_t index = 0; index < count; ++index) {
      const Mask& mask = set.masks[index];
      if (!mask.to_frame.is_finite() || !mask.to_frame.inverse().is_finite()) continue;
      const Plane plane{masks.part(index, count).data<uint8_t>(), size.width};
      paint({.tints = {{mask, {255, 255, 255}}}}, {{ColorModel::Gray}, {.full_range = true}, size, {plane}});
    }
  });
  return to_array(masks);
}

}  // namespace

void bind_drawing(nb::module_& module) {
  module.def("draw", draw);
  module.def("masks_in_frame", masks_in_frame);
}

}  // namespace sinew::python
