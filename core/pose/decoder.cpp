#include "core/pose/decoder.h"

#include <algorithm>

#include "core/describe/family.h"

namespace sinew {
namespace {

/// Unlike std::clamp, this turns NaN into zero.
float clamp_to_cells(float coordinate, int cells) {
  return coordinate > 0 ? std::min(coordinate, static_cast<float>(cells - 1)) : 0;
}

uint8_t coverage_of(float logit) {
  constexpr float kSaturated = 6.5f;
  if (logit > kSaturated) return 255;
  return logit > -kSaturated ? static_cast<uint8_t>(std::lrint(255 * sigmoid(logit))) : 0;
}

}  // namespace

void DecoderInput::require(bool fits, const Head& head, std::string_view expected) const {
  if (fits) return;
  const bool has_joints = model.recipe->role != Role::Detector;
  fail(ErrorKind::Model, model.path, ": tensor '", head.name, "' has shape ", head.shape(), ", but a ",
       model.family, " model", has_joints ? concat(" with ", joint_count(), " joints") : "", " should give ",
       expected);
}

HeadMap::HeadMap(const DecoderInput& input, const Head& head, int channels, int spare) : data_(head.data()) {
  const Shape& shape = head.shape();
  const auto holds_channels = [&](int axis) {
    return shape.rank() == 4 && head.tensor.count() > 0 && shape[axis] >= channels &&
           shape[axis] <= channels + spare;
  };
  if (!holds_channels(1) && !holds_channels(3))
    input.require(false, head, concat("maps of ", channels, " channels"));

  const bool first = holds_channels(1) && (!holds_channels(3) || input.model.image_inputs[0].channels_first);
  height_ = static_cast<int>(shape[first ? 2 : 1]);
  width_ = static_cast<int>(shape[first ? 3 : 2]);
  cell_step_ = first ? 1 : shape[3];
  channel_step_ = first ? shape[2] * shape[3] : 1;
}

float HeadMap::sample(Point cell, int channel) const {
  const float x = clamp_to_cells(cell.x, width_);
  const float y = clamp_to_cells(cell.y, height_);
  const int left = static_cast<int>(x);
  const int top = static_cast<int>(y);
  const int right = std::min(left + 1, width_ - 1);
  const auto along = [&](int row) {
    return at(left, row, channel) + (x - left) * (at(right, row, channel) - at(left, row, channel));
  };
  const float upper = along(top);
  return upper + (y - top) * (along(std::min(top + 1, height_ - 1)) - upper);
}

float mean_score(std::span<const Keypoint> joints) {
  float sum = 0;
  for (const Keypoint& joint : joints) sum += joint.score > 0 ? std::min(joint.score, 1.0f) : 0;
  return sum / static_cast<float>(joints.size());
}

float presence_score(std::span<const Keypoint> joints) {
  float sum = 0;
  float squares = 0;
  for (const Keypoint& joint : joints) {
    const float score = joint.score > 0 ? std::min(joint.score, 1.0f) : 0;
    sum += score;
    squares += score * score;
  }
  return sum > 0 ? squares / sum : 0;
}

float peak_offset(float before, float peak, float after) {
  const float curvature = 2 * peak - before - after;
  return curvature > 0 ? std::clamp((after - before) / (2 * curvature), -0.5f, 0.5f) : 0;
}

Mask mask_from_logits(const HeadMap& logits, int upscale, const Affine& cell_to_tensor) {
  const int width = logits.width() * upscale;
  const int height = logits.height() * upscale;
  const float step = 1.0f / static_cast<float>(upscale);
  const Affine to_cell = Affine::shift(-0.5f, -0.5f) * Affine::scale(step, step);
  Mask mask{Tensor({DType::UInt8, {height, width}}), cell_to_tensor * to_cell};
  auto* coverage = mask.coverage.data<uint8_t>();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      *coverage++ = coverage_of(upscale == 1 ? logits.at(x, y, 0)
                                             : logits.sample(to_cell(Point{x + 0.5f, y + 0.5f}), 0));
    }
  }
  return mask;
}

std::vector<BoxedRow> suppress_overlaps(std::span<const BoxedRow> rows, float max_overlap, int max_poses) {
  std::vector<BoxedRow> kept;
  for (const BoxedRow& row : rows) {
    if (std::ssize(kept) >= max_poses) break;
    const auto hides = [&](const BoxedRow& better) { return overlap(better.box, row.box) > max_overlap; };
    if (std::none_of(kept.begin(), kept.end(), hides)) kept.push_back(row);
  }
  return kept;
}

Decoded boxes_only(std::span<const BoxedRow> rows) {
  Decoded decoded;
  for (const BoxedRow& row : rows) decoded.people.push_back({{.score = row.score, .box = row.box}});
  return decoded;
}

Decoded decode(const DecoderInput& input) {
  // clang-format off
  switch (input.model.recipe->decoder) {
    case Decoder::BlazePose: return decode_blazepose(input);
    case Decoder::BlazePoseDetector: return decode_blazepose_detector(input);
    case Decoder::FaceDetector: return decode_face_detector(input);
    case Decoder::FaceMesh: return decode_face_mesh(input);
    case Decoder::HandLandmarks: return decode_hand_landmarks(input);
    case Decoder::HandRecrop: return decode_hand_recrop(input);
    case Decoder::MmDeploy: return decode_mmdeploy(input);
    case Decoder::MoveNet: return decode_movenet_single(input);
    case Decoder::MoveNetMultiPose: return decode_movenet_multi(input);
    case Decoder::PalmDetector: return decode_palm_detector(input);
    case Decoder::PoseNet: return decode_posenet(input);
    case Decoder::Rtmo: return decode_rtmo(input);
    case Decoder::SimCc: return decode_simcc(input);
    case Decoder::Ssd: return decode_ssd(input);
    case Decoder::Yolo:
    case Decoder::YoloPose: return decode_yolo(input);
    case Decoder::Yolox: return decode_yolox(input);
    case Decoder::Heatmaps: break;
  }
  // clang-format on
  return decode_heatmaps(input);
}

}  // namespace sinew
