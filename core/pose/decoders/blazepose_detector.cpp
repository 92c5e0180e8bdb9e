// BlazePose's first stage: a single-shot detector of faces, each with the axis of its body.

#include <algorithm>

#include "core/pose/decoder.h"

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
  std::array<Point, 2> axis;
};

/// Neighbouring anchors see the same face, and their mean is steadier than the best of them.
Sighting blend(std::span<const Face> faces) {
  float total = 0;
  for (const Face& face : faces) total += face.score;
  std::array<Point, 2> axis{};
  for (const Face& face : faces) {
    for (size_t i = 0; i < axis.size(); ++i) {
      axis[i].x += face.axis[i].x * face.score / total;
      axis[i].y += face.axis[i].y * face.score / total;
    }
  }
  return {.pose = {.score = faces[0].score, .box = faces[0].box}, .axis = axis};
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
  std::vector<Face> faces;
  for (int64_t i = 0; i < count; ++i) {
    if (!(logits.data()[i] >= min_logit)) continue;
    const float* row = rows.data() + i * kRowLength;
    const Point origin = anchor(layers, input.size, i);
    const auto point = [&](int at) { return Point{origin.x + row[at], origin.y + row[at + 1]}; };
    faces.push_back({sigmoid(logits.data()[i]), around(point(0), row[2], row[3]), {point(4), point(6)}});
  }
  std::stable_sort(faces.begin(), faces.end(),
                   [](const Face& a, const Face& b) { return a.score > b.score; });

  Decoded decoded;
  for (auto best = faces.begin(); best != faces.end();) {
    const auto rest = std::stable_partition(best + 1, faces.end(), [&](const Face& face) {
      return overlap(face.box, best->box) > kSameFaceOverlap;
    });
    decoded.people.push_back(blend({best, rest}));
    best = rest;
  }
  return decoded;
}

std::optional<Region> follow_axis(const Sighting& person, const Rect& /*picture*/) {
  if (!person.axis) return std::nullopt;
  const auto [hips, top] = *person.axis;
  const float side = 2 * distance(hips, top) * kRegionMargin;
  return Region{hips, side, side, std::atan2(top.x - hips.x, hips.y - top.y)};
}

}  // namespace sinew
