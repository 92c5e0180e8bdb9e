// MediaPipe's face mesh: 468 points of one face, or 478 with the irises.

#include "core/pose/decoder.h"
#include "core/pose/parts/crops.h"

namespace sinew {
namespace {

// The outer corners of the eyes.
constexpr int kRightEye = 33;
constexpr int kLeftEye = 263;

}  // namespace

Decoded decode_face_mesh(const DecoderInput& input) {
  const Head& points = input.heads[0];
  const Head& logit = input.heads[1];
  const int count = input.joint_count();
  input.require(count > kLeftEye && points.tensor.count() == int64_t{3} * count, points,
                "three values for each");
  input.require(logit.tensor.count() == 1, logit, "one score");
  const float presence = sigmoid(*logit.data());
  if (!(presence >= input.min_score)) return {};

  Detection face{.pose = {.score = presence}};
  std::vector<Keypoint>& mesh = face.pose.keypoints;
  mesh.reserve(count);
  for (const float* values = points.data(); std::ssize(mesh) < count; values += 3)
    mesh.push_back({values[0], values[1], values[2], presence});
  face.axis = crop_axis(mesh, above_eyes(position(mesh[kRightEye]), position(mesh[kLeftEye])), {1.5f});
  return {{std::move(face)}};
}

}  // namespace sinew
