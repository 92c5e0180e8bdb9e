// BlazePose's second stage: 33 landmarks of one person, and the axis along which to look for them next.

#include "core/pose/decoder.h"

namespace sinew {
namespace {

constexpr int kBodyPoints = 33;
constexpr int kAllPoints = 39;
/// x, y, z, visibility and presence.
constexpr int kValuesPerPoint = 5;

/// Presence saturates for anyone who is plainly there. This much of a pose's score says how surely its joints
/// were placed, so that good poses rank above poor ones.
constexpr float kPlacementShare = 0.1f;

struct Refined {
  Point at;
  float heat = 0;
};

/// Moves a regressed point to the centre of the heat around it, if there is any.
Refined refine(Point at, const HeadMap& heat, int point, Size size) {
  constexpr int kReach = 3;
  const Point cell_size{static_cast<float>(size.width) / heat.width(),
                        static_cast<float>(size.height) / heat.height()};
  const Point cell{at.x / cell_size.x, at.y / cell_size.y};
  if (!(cell.x >= 0 && cell.x < heat.width() && cell.y >= 0 && cell.y < heat.height())) return {at};

  const int column = static_cast<int>(cell.x);
  const int row = static_cast<int>(cell.y);
  Point sum;
  float total = 0;
  float peak = 0;
  for (int y = std::max(row - kReach, 0); y <= std::min(row + kReach, heat.height() - 1); ++y) {
    for (int x = std::max(column - kReach, 0); x <= std::min(column + kReach, heat.width() - 1); ++x) {
      const float weight = sigmoid(heat.at(x, y, point));
      sum = {sum.x + weight * x, sum.y + weight * y};
      total += weight;
      peak = std::max(peak, weight);
    }
  }
  return {peak >= 0.5f ? Point{sum.x / total * cell_size.x, sum.y / total * cell_size.y} : at, peak};
}

}  // namespace

Decoded decode_blazepose(const DecoderInput& input) {
  const Head& points = input.heads[0];
  const Head& presence = input.heads[1];
  const Head& world = input.heads[2];
  input.require(input.joint_count() == kBodyPoints && points.tensor.count() == kAllPoints * kValuesPerPoint,
                points, "[1, 195], with a skeleton of 33 joints");
  input.require(presence.tensor.count() == 1, presence, "[1, 1]");
  input.require(world.tensor.count() == kAllPoints * 3, world, "[1, 117]");
  std::optional<HeadMap> heat;
  if (input.heads.size() > 3) heat.emplace(input, input.heads[3], kAllPoints);
  if (!(*presence.data() >= input.min_score)) return {};

  const auto values_of = [&](int point) { return points.data() + point * kValuesPerPoint; };
  const auto place = [&](int point) {
    const Point regressed{values_of(point)[0], values_of(point)[1]};
    return heat ? refine(regressed, *heat, point, input.size) : Refined{regressed, 1};
  };
  Detection person{.axis = {{place(kBodyPoints).at, place(kBodyPoints + 1).at}}};
  float mean_heat = 0;
  for (int point = 0; point < kBodyPoints; ++point) {
    const Refined placed = place(point);
    const float* metres = world.data() + point * 3;
    person.pose.keypoints.push_back(
        {placed.at.x, placed.at.y, values_of(point)[2], sigmoid(values_of(point)[3])});
    person.pose.world.push_back({metres[0], metres[1], metres[2]});
    mean_heat += placed.heat / kBodyPoints;
  }
  person.pose.score = *presence.data() * (1 - kPlacementShare * (1 - mean_heat));
  if (input.mask) {
    const HeadMap logits(input, *input.mask, 1);
    const Affine to_tensor = Affine::scale(static_cast<float>(input.size.width) / logits.width(),
                                           static_cast<float>(input.size.height) / logits.height());
    person.mask = mask_from_logits(logits, 1, to_tensor * Affine::shift(0.5f, 0.5f));
  }
  return {{std::move(person)}};
}

}  // namespace sinew
