// Operators that find the largest or smallest elements along an axis.

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "core/ops/families.h"
#include "core/ops/numbers.h"

namespace sinew::operators {
namespace {

template <typename T, typename Beats>
void find_best(const Lanes& lanes, const Tensor& values, int64_t* result) {
  for (int64_t outer = 0; outer < lanes.outer; ++outer) {
    for (int64_t inner = 0; inner < lanes.inner; ++inner) {
      const T* lane = values.data<T>() + outer * lanes.side * lanes.inner + inner;
      T best = lane[0];
      int64_t best_index = 0;
      for (int64_t i = 1; i < lanes.side; ++i) {
        if (!Beats{}(lane[i * lanes.inner], best)) [[likely]]
          continue;
        best = lane[i * lanes.inner];
        best_index = i;
      }
      *result++ = best_index;
    }
  }
}

/// An element is the best so far if it `Beats` the last, or with `select_last_index` `BeatsOrTies` it.
template <typename Beats, typename BeatsOrTies>
Definition arg_extreme(const Site& site) {
  const int axis = site.axis(0);
  const Shape& from = site.shape(0);
  if (from[axis] == 0) fail("axis ", axis, " of ", from, " is empty");
  Shape leading = sides_of(from, 0, axis);
  if (site.flag("keepdims", true)) leading.push_back(1);
  const bool last = site.flag("select_last_index");
  const auto find = visit_number(
      site.dtype(0), [&]<typename T>(T) { return last ? &find_best<T, BeatsOrTies> : &find_best<T, Beats>; });
  return {{{DType::Int64, sides_of(from, axis + 1, from.rank(), leading)}},
          [find, lanes = Lanes(from, axis)](Tensors in, Tensors out) {
            find(lanes, in[0], out[0].data<int64_t>());
          },
          as_numbers};
}

Definition hardmax(const Site& site) {
  const Lanes lanes(site.shape(0), site.axis(-1));
  const auto kernel = [lanes, best = site.scratch(DType::Int64, lanes.outer * lanes.inner)](Tensors in,
                                                                                            Tensors out) {
    const int64_t* index = best.data<int64_t>();
    find_best<float, std::greater<>>(lanes, in[0], best.data<int64_t>());
    std::fill_n(out[0].data<float>(), out[0].count(), 0.0f);
    for (int64_t outer = 0; outer < lanes.outer; ++outer) {
      for (int64_t inner = 0; inner < lanes.inner; ++inner)
        out[0].data<float>()[(outer * lanes.side + *index++) * lanes.inner + inner] = 1;
    }
  };
  return {{site.type(0)}, kernel, as_float};
}

struct TopK {
  Lanes lanes;
  int64_t k;
  bool largest;
  /// Room for a number and an index for each position.
  Tensor order;

  void operator()(Tensors in, Tensors out) const {
    visit_number(in[0].dtype(), [&]<typename T>(T) {
      for (int64_t outer = 0; outer < lanes.outer; ++outer) {
        for (int64_t inner = 0; inner < lanes.inner; ++inner) {
          const int64_t at = outer * k * lanes.inner + inner;
          select(in[0].data<T>() + outer * lanes.side * lanes.inner + inner, out[0].data<T>() + at,
                 out[1].data<int64_t>() + at);
        }
      }
    });
  }

  template <typename T>
  void select(const T* lane, T* values, int64_t* indices) const {
    using Entry = std::pair<T, int64_t>;
    const std::span entries(order.data<Entry>(), lanes.side);
    // Sorting needs a total order: NaN ranks as infinity, and the earlier of two equals comes first.
    for (int64_t i = 0; i < lanes.side; ++i)
      entries[i] = {std::isnan(lane[i * lanes.inner]) ? kHighest<T> : lane[i * lanes.inner], i};
    const auto precedes = [descending = largest](const Entry& a, const Entry& b) {
      return a.first == b.first ? a.second < b.second : (a.first > b.first) == descending;
    };
    // A heap is quickest for a few, since it turns most entries away at once.
    constexpr int64_t kFew = 32;
    if (k <= kFew) {
      std::partial_sort(entries.begin(), entries.begin() + k, entries.end(), precedes);
    } else {
      std::nth_element(entries.begin(), entries.begin() + k, entries.end(), precedes);
      std::sort(entries.begin(), entries.begin() + k, precedes);
    }
    for (int64_t i = 0; i < k; ++i) {
      values[i * lanes.inner] = lane[entries[i].second * lanes.inner];
      indices[i * lanes.inner] = entries[i].second;
    }
  }
};

Definition top_k(const Site& site) {
  const int axis = site.axis(-1);
  const Lanes lanes(site.shape(0), axis);
  const int64_t k = site.integer(1);
  if (k < 0 || k > lanes.side) fail("cannot take the top ", k, " of ", lanes.side);
  Shape shape = site.shape(0);
  shape[axis] = k;
  return {{{site.dtype(0), shape}, {DType::Int64, shape}},
          TopK{lanes, k, site.flag("largest", true), site.scratch(DType::Int64, 2 * lanes.side)},
          as_numbers,
          operations_of(site.shape(0), {static_cast<int>(std::bit_width(static_cast<uint64_t>(k)))})};
}

}  // namespace

std::vector<Operator> ranking_operators() {
  constexpr Traits kSearch{.reduces = true, .axes = one_axis<0>, .layout = {.axis_attribute = true}};
  constexpr Traits kByLanes{.axes = one_axis<-1>, .layout = {.axis_attribute = true}};
  return {{"ArgMax", arg_extreme<std::greater<>, std::greater_equal<>>, 1, kSearch},
          {"ArgMin", arg_extreme<std::less<>, std::less_equal<>>, 1, kSearch},
          {"Hardmax", hardmax, 1, kByLanes},
          {"TopK", top_k, 2, kByLanes}};
}

}  // namespace sinew::operators
