#include "core/ops/walk.h"

#include "core/ops/numbers.h"

namespace sinew::operators {
namespace {

// Starting a row costs about as much as this many elements.
constexpr int64_t kShortRow = 8;

int64_t side_from_end(const Shape& shape, int back) {
  return back <= shape.rank() ? shape[shape.rank() - back] : 1;
}

}  // namespace

Ints strides_of(const Shape& shape) {
  Ints strides(shape.rank(), 1);
  for (int axis = shape.rank() - 1; axis > 0; --axis) strides[axis - 1] = times(strides[axis], shape[axis]);
  return strides;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result;
  for (int back = std::max(a.rank(), b.rank()); back > 0; --back) {
    const int64_t first = side_from_end(a, back);
    const int64_t second = side_from_end(b, back);
    if (first != second && first != 1 && second != 1) fail("shapes ", a, " and ", b, " do not broadcast");
    result.push_back(first == 1 ? second : first);
  }
  return result;
}

Ints broadcast_strides(const Shape& shape, const Shape& target) {
  if (broadcast(shape, target) != target) fail("shape ", shape, " does not broadcast to ", target);
  Ints strides = strides_of(shape);
  for (int axis = 0; axis < shape.rank(); ++axis)
    if (shape[axis] == 1) strides[axis] = 0;
  strides.insert(strides.begin(), target.rank() - shape.rank(), 0);
  return strides;
}

Walk::Walk(std::span<const int64_t> sides, const std::vector<Ints>& strides) {
  if (sides.size() > kMaxAxes) fail("an operator has more than ", kMaxAxes, " axes");
  for (size_t index = sides.size(); index-- > 0;) {
    Axis axis{sides[index]};
    if (axis.side == 1) continue;
    if (axis.side == 0) {
      axes_[0].side = 0;
      return;
    }
    bool continues = rank_ > 0;
    for (size_t k = 0; k < strides.size(); ++k) {
      axis.steps[k] = strides[k][index];
      continues = continues && axis.steps[k] == times(axes_[rank_ - 1].steps[k], axes_[rank_ - 1].side);
    }
    if (continues) {
      axes_[rank_ - 1].side = times(axes_[rank_ - 1].side, axis.side);
    } else {
      axes_[rank_++] = axis;
    }
  }
  if (axes_[0].side < kShortRow && axes_[1].side > axes_[0].side) std::swap(axes_[0], axes_[1]);
}

bool Walk::advance(std::array<int64_t, kMaxAxes>& position, Offsets& offsets) const {
  for (int index = 1; index < rank_; ++index) {
    const Axis& axis = axes_[index];
    if (++position[index] < axis.side) {
      step(offsets, axis.steps, 1);
      return true;
    }
    position[index] = 0;
    step(offsets, axis.steps, 1 - axis.side);
  }
  return false;
}

void copy_strided(const Walk& walk, std::byte* to, const std::byte* from, size_t element_size) {
  visit_size(element_size, [&]<typename T>(T) {
    constexpr int64_t kSize = sizeof(T);
    const int64_t length = walk.row_length();
    const int64_t to_step = walk.steps()[0] * kSize;
    const int64_t from_step = walk.steps()[1] * kSize;
    walk.for_each_row([=](const Walk::Offsets& at) {
      std::byte* row = to + at[0] * kSize;
      const std::byte* source = from + at[1] * kSize;
      if (to_step == kSize && from_step == kSize) {
        std::memmove(row, source, length * kSize);
      } else {
        for (int64_t i = 0; i < length; ++i) std::memcpy(row + i * to_step, source + i * from_step, kSize);
      }
    });
  });
}

}  // namespace sinew::operators
