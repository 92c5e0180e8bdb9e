#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "core/pose/measure.h"

namespace sinew {

/// One person as a model saw them in one crop. Decoders give it in the input tensor's pixels.
struct Detection {
  /// A decoder that leaves the box empty gets the one round the joints.
  Pose pose;
  /// For models that say where to look next.
  std::optional<BodyAxis> axis;
  std::optional<Mask> mask;
  /// For a hand: how likely it is to be a right one.
  float rightness = 0.5f;
};

struct Decoded {
  std::vector<Detection> people;
  /// One mask for everyone.
  std::optional<Mask> mask;
};

/// A float32 output for one crop.
struct Head {
  std::string_view name;
  Tensor tensor;

  const Shape& shape() const { return tensor.shape(); }
  const float* data() const { return tensor.data<float>(); }
};

struct DecoderInput {
  const ModelDescription& model;
  /// In the order of the family's row.
  std::span<const Head> heads;
  /// Null unless a mask is wanted and was computed.
  const Head* mask = nullptr;
  Size size;
  float min_score = 0;
  /// A decoder gives no more people than this.
  int max_poses = 0;

  int joint_count() const { return static_cast<int>(model.skeleton->joints.size()); }
  /// Throws an error that names the file and the tensor, unless `fits`.
  void require(bool fits, const Head& head, std::string_view expected) const;
};

/// A [1, H, W, C] or [1, C, H, W] tensor.
class HeadMap {
 public:
  /// Throws unless the tensor has that many channels, or up to `spare` more.
  HeadMap(const DecoderInput& input, const Head& head, int channels, int spare = 0);

  int width() const { return width_; }
  int height() const { return height_; }
  float at(int x, int y, int channel) const {
    return data_[(static_cast<ptrdiff_t>(y) * width_ + x) * cell_step_ + channel * channel_step_];
  }
  /// Bilinear, with cells at whole coordinates, and clamped to the grid.
  float sample(Point cell, int channel) const;

 private:
  const float* data_;
  int width_;
  int height_;
  ptrdiff_t cell_step_;
  ptrdiff_t channel_step_;
};

inline float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }
/// The inverse of `sigmoid`, so that thresholds can be applied before it.
inline float logit_of(float score) { return std::log(score / (1 - score)); }

float mean_score(std::span<const Keypoint> joints);
/// The mean of the joints' scores, each weighted by itself. Hidden joints hardly count, so it tells a person
/// from the background even if little more than their head and shoulders is in view.
float presence_score(std::span<const Keypoint> joints);

/// Where the parabola through three neighbours peaks, from -0.5 to 0.5 about the middle one.
float peak_offset(float before, float peak, float after);

/// Samples the logits `upscale` times a cell, which keeps the edge of a coarse mask sharp.
Mask mask_from_logits(const HeadMap& logits, int upscale, const Affine& cell_to_tensor);

/// A row of a model's table of people.
struct BoxedRow {
  Rect box;
  int64_t row = 0;
  float score = 0;
};

/// The first `max_poses` rows whose box overlaps no earlier one of them by more than `max_overlap`.
std::vector<BoxedRow> suppress_overlaps(std::span<const BoxedRow> rows, float max_overlap, int max_poses);

/// People who are nothing but a box and a score.
Decoded boxes_only(std::span<const BoxedRow> rows);

/// With the decoder of the model's family.
Decoded decode(const DecoderInput& input);

// Each family's decoder is in decoders/.
Decoded decode_posenet(const DecoderInput& input);
Decoded decode_movenet_single(const DecoderInput& input);
Decoded decode_movenet_multi(const DecoderInput& input);
Decoded decode_blazepose_detector(const DecoderInput& input);
Decoded decode_blazepose(const DecoderInput& input);
Decoded decode_yolo(const DecoderInput& input);
Decoded decode_yolox(const DecoderInput& input);
Decoded decode_mmdeploy(const DecoderInput& input);
Decoded decode_ssd(const DecoderInput& input);
Decoded decode_rtmo(const DecoderInput& input);
Decoded decode_simcc(const DecoderInput& input);
Decoded decode_heatmaps(const DecoderInput& input);
Decoded decode_palm_detector(const DecoderInput& input);
Decoded decode_hand_recrop(const DecoderInput& input);
Decoded decode_hand_landmarks(const DecoderInput& input);
Decoded decode_face_detector(const DecoderInput& input);
Decoded decode_face_mesh(const DecoderInput& input);

}  // namespace sinew
