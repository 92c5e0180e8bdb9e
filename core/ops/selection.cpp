// Operators whose results have a shape that depends on their inputs' numbers.

#include "core/ops/families.h"
#include "core/ops/numbers.h"
#include "core/ops/walk.h"

namespace sinew::operators {
namespace {

/// Throws if `rows` of such positions would make too large a tensor.
Ints nonzero_positions(const Tensor& tensor, int64_t rows = 1) {
  const Tensor truths = tensor.as(DType::Bool);
  const int64_t count = std::ranges::count(truths.values<bool>(), true);
  require_within_tensor_limit({DType::Int64, {rows, count}});
  Ints positions;
  positions.reserve(count);
  for (int64_t i = 0; i < truths.count(); ++i)
    if (truths.data<bool>()[i]) positions.push_back(i);
  return positions;
}

Definition non_zero(const Site& site) {
  const Shape& shape = site.shape(0);
  const Ints positions = nonzero_positions(site.constant(0), shape.rank());
  const Ints strides = strides_of(shape);
  Ints coordinates;
  for (int axis = 0; axis < shape.rank(); ++axis)
    for (const int64_t position : positions) coordinates.push_back(position / strides[axis] % shape[axis]);
  return known(Tensor::of({shape.rank(), std::ssize(positions)}, coordinates));
}

Definition compress(const Site& site) {
  Shape shape = site.node.has("axis") ? site.shape(0) : Shape{site.shape(0).count()};
  const int axis = wrap_axis(site.node.integer("axis", 0), shape.rank());
  const Lanes lanes(shape, axis);
  Ints kept = nonzero_positions(site.constant(1));
  std::erase_if(kept, [&](int64_t position) { return position >= lanes.side; });
  shape[axis] = std::ssize(kept);
  site.held_bytes += static_cast<double>(kept.size() * sizeof(int64_t));
  return {{{site.dtype(0), shape}}, [lanes, kept](Tensors in, Tensors out) {
            const size_t block = lanes.inner * size_of(in[0].dtype());
            std::byte* to = out[0].data();
            for (int64_t outer = 0; outer < lanes.outer; ++outer)
              for (const int64_t i : kept)
                to = std::copy_n(in[0].data() + (outer * lanes.side + i) * block, block, to);
          }};
}

/// The low and high ends on each of two axes.
using Box = std::array<std::pair<float, float>, 2>;

Box box_at(const float* v, bool centred) {
  if (centred) return {{{v[0] - v[2] / 2, v[0] + v[2] / 2}, {v[1] - v[3] / 2, v[1] + v[3] / 2}}};
  return {std::minmax(v[0], v[2]), std::minmax(v[1], v[3])};
}

constexpr int64_t kOverlapOperations = 16;

float intersection_over_union(const Box& a, const Box& b) {
  float shared = 1;
  for (const int k : {0, 1})
    shared *= std::max(std::min(a[k].second, b[k].second) - std::max(a[k].first, b[k].first), 0.0f);
  const auto area = [](const Box& box) {
    return (box[0].second - box[0].first) * (box[1].second - box[1].first);
  };
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

struct Suppression {
  int64_t most;
  float max_overlap;
  float min_score;
  bool centred;

  Ints survivors(const float* boxes, std::span<const float> scores) const {
    Ints candidates;
    for (int64_t i = 0; i < std::ssize(scores); ++i)
      if (scores[i] > min_score) candidates.push_back(i);
    std::stable_sort(candidates.begin(), candidates.end(),
                     [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
    Ints kept;
    for (const int64_t i : candidates) {
      if (std::ssize(kept) >= most) break;
      const Box box = box_at(boxes + 4 * i, centred);
      const auto hides = [&](int64_t k) {
        return intersection_over_union(box, box_at(boxes + 4 * k, centred)) > max_overlap;
      };
      if (std::none_of(kept.begin(), kept.end(), hides)) kept.push_back(i);
    }
    return kept;
  }
};

Definition non_max_suppression(const Site& site) {
  site.require_rank(1, 3, 3);
  const Shape& shape = site.shape(1);
  site.require_shape(0, {shape[0], shape[2], 4});
  // Every box may survive in every class.
  require_within_tensor_limit({DType::Int64, {shape.count(), 3}});
  const auto real = [&](size_t input, float fallback) {
    site.require_count(input, 1);
    return site.has(input) ? cast<float>(site.constant(input).number(0)) : fallback;
  };
  const Suppression suppression{site.has(2) ? site.integer(2) : 0, real(3, 0), real(4, kLowest<float>),
                                site.flag("center_point_box")};
  const Tensor boxes = site.constant(0).as(DType::Float32);
  const Tensor scores = site.constant(1).as(DType::Float32);
  // The work is done here, before any caller could weigh it. Each box may meet every survivor of its class.
  require_within({operations_of({shape.count(), std::min(suppression.most, shape[2]), kOverlapOperations})},
                 kMostCost);
  Ints rows;
  for (int64_t first = 0; first < scores.count(); first += shape[2]) {
    const int64_t item = first / shape[2] / shape[1];
    const int64_t label = first / shape[2] % shape[1];
    for (const int64_t box : suppression.survivors(boxes.data<float>() + item * shape[2] * 4,
                                                   scores.values<float>().subspan(first, shape[2])))
      rows.insert(rows.end(), {item, label, box});
  }
  return known(Tensor::of({std::ssize(rows) / 3, 3}, rows));
}

Definition choose_branch(const Site& site) {
  const size_t count = site.node.outputs.size();
  if (site.node.inputs.size() != 1 + 2 * count) fail("each output needs a value from both branches");
  site.require_count(0, 1);
  const size_t first = site.constant(0).number(0) != 0 ? 1 : 1 + count;
  std::vector<TensorType> types;
  for (size_t i = 0; i < count; ++i) types.push_back(site.type(first + i));
  return {types, [first](Tensors in, Tensors out) {
            for (size_t i = 0; i < out.size(); ++i) convert(in[first + i], out[i]);
          }};
}

}  // namespace

std::vector<Operator> selection_operators() {
  return {{"Compress", compress, 2, {.scanned_inputs = {1, 1}}},
          {"If", choose_branch, Operator::kAnyCount, {.branches = true}},
          {"NonMaxSuppression", non_max_suppression, 5, {.scanned_inputs = {0, 2}}},
          {"NonZero", non_zero, 1, {.scanned_inputs = {0, 1}}}};
}

}  // namespace sinew::operators
