// MediaPipe's single-shot detectors, which give a box and a few points for each anchor: BlazePose's first
// stage, which finds faces and the axis of each one's body, and the finders of palms and of faces.

#include <algorithm>
#include <array>

#include "core/pose/decoder.h"
#include "core/pose/parts/crops.h"
#include "core/pose/shortlist.h"

namespace sinew {
namespace {

constexpr int kMostPoints = 7;
constexpr float kSameOverlap = 0.3f;

struct Layer {
  int stride;
  int anchors_per_cell;
};
constexpr Layer kLayers[] = {{8, 2}, {16, 2}, {32, 6}};
/// Those of the finders of parts, and of BlazePose's older model with 128 pixels a side.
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

struct Hit {
  float score = 0;
  Rect box;
  std::array<Point, kMostPoints> points{};
};

/// Neighbouring anchors see the same thing, and their mean is steadier than the best of them.
Hit weighted_mean(std::span<const Hit> hits) {
  float total = 0;
  for (const Hit& hit : hits) total += hit.score;
  Hit mean{.score = hits[0].score};
  for (const Hit& hit : hits) {
    for (float Rect::*side : {&Rect::x, &Rect::y, &Rect::width, &Rect::height})
      mean.box.*side += hit.box.*side * hit.score / total;
    for (size_t i = 0; i < mean.points.size(); ++i) {
      mean.points[i].x += hit.points[i].x * hit.score / total;
      mean.points[i].y += hit.points[i].y * hit.score / total;
    }
  }
  return mean;
}

/// Each hit joins the best one that it overlaps, or else starts a group.
std::vector<std::vector<Hit>> group_hits(std::span<const Hit> hits, int max_groups) {
  std::vector<std::vector<Hit>> groups;
  std::vector<Rect> boxes;
  for (const Hit& hit : hits) {
    const auto same =
        std::ranges::find_if(boxes, [&](const Rect& box) { return overlap(hit.box, box) > kSameOverlap; });
    if (same != boxes.end()) {
      groups[same - boxes.begin()].push_back(hit);
    } else if (std::ssize(groups) < max_groups) {
      groups.push_back({hit});
      boxes.push_back(hit.box);
    }
  }
  return groups;
}

/// For a model with that many points in each row. `axis_of` makes the next stage's axis from a hit.
Decoded decode_hits(const DecoderInput& input, int point_count, BodyAxis (*axis_of)(const Hit&)) {
  const Head& rows = input.heads[0];
  const Head& logits = input.heads[1];
  const int row_length = 4 + 2 * point_count;
  const int64_t count = logits.tensor.count();
  std::span<const Layer> layers = kLayers;
  if (count == anchor_count(kSmallLayers, input.size)) layers = kSmallLayers;
  input.require(count == anchor_count(layers, input.size), logits, "one score for each anchor");
  if (rows.tensor.count() != count * row_length)
    input.require(false, rows, concat(row_length, " values for each anchor"));

  const float min_logit = logit_of(input.min_score);
  Shortlist<Hit> hits;
  for (int64_t i = 0; i < count; ++i) {
    if (!(logits.data()[i] >= min_logit)) continue;
    const float* row = rows.data() + i * row_length;
    const Point origin = anchor(layers, input.size, i);
    const auto point = [&](int at) { return Point{origin.x + row[at], origin.y + row[at + 1]}; };
    Hit hit{sigmoid(logits.data()[i]), around(point(0), row[2], row[3])};
    for (int index = 0; index < point_count; ++index) hit.points[index] = point(4 + 2 * index);
    hits.add(hit.score, hit);
  }
  Decoded decoded;
  for (const auto& group : group_hits(std::move(hits).take(), input.max_poses)) {
    const Hit mean = weighted_mean(group);
    decoded.people.push_back({.pose = {.score = mean.score}, .axis = axis_of(mean)});
  }
  return decoded;
}

}  // namespace

Decoded decode_blazepose_detector(const DecoderInput& input) {
  return decode_hits(input, 4, [](const Hit& face) { return BodyAxis{face.points[0], face.points[1]}; });
}

// The first point is the wrist, and the third is the middle finger's knuckle.
Decoded decode_palm_detector(const DecoderInput& input) {
  return decode_hits(input, 7, [](const Hit& palm) {
    return crop_axis(palm.box, step_between(palm.points[0], palm.points[2]), {2.6f, 0.5f});
  });
}

// The points are the right eye, the left eye, the nose, the mouth and the ears.
Decoded decode_face_detector(const DecoderInput& input) {
  constexpr int kPoints = 6;
  return decode_hits(input, kPoints, [](const Hit& face) {
    std::array<Keypoint, kPoints> points;
    for (size_t i = 0; i < points.size(); ++i) points[i] = {face.points[i].x, face.points[i].y};
    return crop_axis(points, above_eyes(face.points[0], face.points[1]), {2, 0.1f});
  });
}

}  // namespace sinew
