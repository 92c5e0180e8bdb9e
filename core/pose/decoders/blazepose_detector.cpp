// BlazePose's first stage: a single-shot detector of faces, each with the axis of its body.

#include <algorithm>

#include "core/pose/decoder.h"
#include "core/pose/shortlist.h"

namespace sinew {
namespace {

constexpr int kRowLength = 12;
constexpr float kSameFaceOverlap = 0.3f;

struct Layer {
  int stride;
  int anchors_per_cell;
};
constexpr Layer kLayers[] = {{8, 2}, {16, 2}, {32, 6}};
/// The older model, with 128 pixels a side.
constexpr Layer kSmallLayers[] = {{8, 2}, {16, 6}};

int cells(int pixels, const Layer& layer) { return (pixels + layer.stride - 1) / layer.stride; }

int64_t anchor_count(const Layer& layer, Size size) {
  return int64_t{cells(size.width, layer)} * cells(size.height, layer) * layer.anchors_per_cell;
}

int64_t anchor_count(std::span<const Layer> layers, Size size) {
  int64_t count = 0;
  for (const Layer& layer : layers) count += anchor_count(layer, size);
  return count;
}

Point anchor(std::span<const Layer> layers, Size size, int64_t index) {
  const Layer* layer = layers.data();
  for (; index >= anchor_count(*layer, size); ++layer) index -= anchor_count(*layer, size);
  const int columns = cells(size.width, *layer);
  const auto [row, column] = std::div(static_cast<int>(index / layer->anchors_per_cell), columns);
  return {(column + 0.5f) * size.width / columns, (row + 0.5f) * size.height / cells(size.height, *layer)};
}

struct Face {
  float score = 0;
  Rect box;
  BodyAxis axis;
};

/// Neighbouring anchors see the same face, and their mean is steadier than the best of them.
Detection blend(std::span<const Face> faces) {
  float total = 0;
  for (const Face& face : faces) total += face.score;
  BodyAxis axis{};
  for (const Face& face : faces) {
    for (size_t i = 0; i < axis.size(); ++i) {
      axis[i].x += face.axis[i].x * face.score / total;
      axis[i].y += face.axis[i].y * face.score / total;
    }
  }
  return {.pose = {.score = faces[0].score}, .axis = axis};
}

/// Each face joins the best one that it overlaps, or else starts a group.
std::vector<std::vector<Face>> group_faces(std::span<const Face> faces, int max_groups) {
  std::vector<std::vector<Face>> groups;
  std::vector<Rect> boxes;
  for (const Face& face : faces) {
    const auto same = std::ranges::find_if(
        boxes, [&](const Rect& box) { return overlap(face.box, box) > kSameFaceOverlap; });
    if (same != boxes.end()) {
      groups[same - boxes.begin()].push_back(face);
    } else if (std::ssize(groups) < max_groups) {
      groups.push_back({face});
      boxes.push_back(face.box);
    }
  }
  return groups;
}

}  // namespace

Decoded decode_blazepose_detector(const DecoderInput& input) {
  const Head& rows = input.heads[0];
  const Head& logits = input.heads[1];
  const int64_t count = logits.tensor.count();
  std::span<const Layer> layers = kLayers;
  if (count == anchor_count(kSmallLayers, input.size)) layers = kSmallLayers;
  input.require(count == anchor_count(layers, input.size), logits, "one score for each anchor");
  input.require(rows.tensor.count() == count * kRowLength, rows, "12 values for each anchor");

  const float min_logit = logit_of(input.min_score);
  Shortlist<Face> faces;
  for (int64_t i = 0; i < count; ++i) {
    if (!(logits.data()[i] >= min_logit)) continue;
    const float* row = rows.data() + i * kRowLength;
    const Point origin = anchor(layers, input.size, i);
    const auto point = [&](int at) { return Point{origin.x + row[at], origin.y + row[at + 1]}; };
    const float score = sigmoid(logits.data()[i]);
    faces.add(score, {score, around(point(0), row[2], row[3]), {point(4), point(6)}});
  }
  Decoded decoded;
  for (const auto& group : group_faces(std::move(faces).take(), input.max_poses))
    decoded.people.push_back(blend(group));
  return decoded;
}

}  // namespace sinew
