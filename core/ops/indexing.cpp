// Operators that read or write at positions that a tensor gives.

#include "core/ops/families.h"
#include "core/ops/numbers.h"
#include "core/ops/walk.h"

namespace sinew::operators {
namespace {

void require_indices(const Site& site) {
  if (is_float(site.dtype(1))) fail("indices must be integers, but are ", site.type(1));
}

/// An index into `side` positions, which may count from the end.
int64_t index_at(const Tensor& indices, int64_t at, int64_t side) {
  const int64_t index = indices.dtype() == DType::Int64   ? indices.data<int64_t>()[at]
                        : indices.dtype() == DType::Int32 ? indices.data<int32_t>()[at]
                                                          : cast<int64_t>(indices.number(at));
  if (index < -side || index >= side) fail("index ", index, " is outside a side of ", side);
  return index < 0 ? index + side : index;
}

Definition gather(const Site& site) {
  require_indices(site);
  const int axis = site.axis(0);
  const Shape& from = site.shape(0);
  const Shape leading = sides_of(site.shape(1), 0, site.rank(1), sides_of(from, 0, axis));
  const auto kernel = [lanes = Lanes(from, axis)](Tensors in, Tensors out) {
    const size_t block = lanes.inner * size_of(in[0].dtype());
    std::byte* to = out[0].data();
    for (int64_t outer = 0; outer < lanes.outer; ++outer) {
      for (int64_t i = 0; i < in[1].count(); ++i, to += block)
        std::memcpy(to, in[0].data() + (outer * lanes.side + index_at(in[1], i, lanes.side)) * block, block);
    }
  };
  return {{{site.dtype(0), sides_of(from, axis + 1, from.rank(), leading)}}, kernel};
}

/// Where GatherElements reads and ScatterElements writes: each index replaces one coordinate.
class ElementPositions {
 public:
  explicit ElementPositions(const Site& site)
      : lanes_(site.shape(0), site.axis(0)), walk_(walk_of(site, site.axis(0))) {}

  static Shape shape_of(const Site& site) { return site.shape(1); }
  int64_t block() const { return 1; }

  /// Calls `visit(position in the data, position in the gathered values or updates)`.
  template <typename Visit>
  void for_each(const Tensor& indices, Visit visit) const {
    walk_.for_each([&](const Walk::Offsets& at) {
      visit(at[1] + index_at(indices, at[0], lanes_.side) * lanes_.inner, at[0]);
    });
  }

 private:
  static Walk walk_of(const Site& site, int indexed) {
    require_indices(site);
    site.require_rank(1, site.rank(0), site.rank(0));
    for (int axis = 0; axis < site.rank(0); ++axis) {
      if (axis != indexed && site.shape(1)[axis] > site.shape(0)[axis])
        fail("indices ", site.shape(1), " reach outside ", site.shape(0));
    }
    Ints strides = strides_of(site.shape(0));
    strides[indexed] = 0;
    return {site.shape(1), {strides_of(site.shape(1)), strides}};
  }

  Lanes lanes_;
  Walk walk_;
};

/// Where GatherND reads and ScatterND writes: each row of indices names a block.
class BlockPositions {
 public:
  explicit BlockPositions(const Site& site) {
    const Shape& data = site.shape(0);
    const Shape& indices = site.shape(1);
    const int batch_axes = batch_axes_of(site);
    const int named = batch_axes + static_cast<int>(indices.back());
    batches_ = product(data, 0, batch_axes);
    rows_ = product(indices, batch_axes, indices.rank() - 1);
    sides_ = sides_of(data, batch_axes, named);
    block_ = product(data, named, data.rank());
  }

  static Shape shape_of(const Site& site) {
    const int named = batch_axes_of(site) + static_cast<int>(site.shape(1).back());
    return sides_of(site.shape(0), named, site.rank(0), sides_of(site.shape(1), 0, site.rank(1) - 1));
  }
  int64_t block() const { return block_; }

  template <typename Visit>
  void for_each(const Tensor& indices, Visit visit) const {
    for (int64_t batch = 0, row = 0; batch < batches_; ++batch) {
      for (; row < (batch + 1) * rows_; ++row) {
        int64_t position = batch;
        for (int k = 0; k < sides_.rank(); ++k)
          position = position * sides_[k] + index_at(indices, row * sides_.rank() + k, sides_[k]);
        visit(position * block_, row * block_);
      }
    }
  }

 private:
  static int batch_axes_of(const Site& site) {
    const Shape& data = site.shape(0);
    const Shape& indices = site.shape(1);
    require_indices(site);
    const int64_t count = site.node.integer("batch_dims", 0);
    if (count < 0 || count >= indices.rank() || count + indices.back() > data.rank() ||
        !std::equal(data.begin(), data.begin() + count, indices.begin()))
      fail("indices ", indices, " do not fit ", data, " with ", count, " batch dimensions");
    return static_cast<int>(count);
  }

  int64_t batches_ = 0;
  int64_t rows_ = 0;
  Shape sides_;
  int64_t block_ = 0;
};

template <typename Positions>
Definition gather_at(const Site& site) {
  const auto kernel = [positions = Positions(site), size = size_of(site.dtype(0))](Tensors in, Tensors out) {
    positions.for_each(in[1], [&](int64_t from, int64_t to) {
      std::memcpy(out[0].data() + to * size, in[0].data() + from * size, positions.block() * size);
    });
  };
  return {{{site.dtype(0), Positions::shape_of(site)}}, kernel};
}

enum class ScatterReduction { None, Add, Mul, Max, Min };

template <typename T>
void reduce_into(T* to, const T* from, int64_t count, ScatterReduction reduction) {
  for (int64_t i = 0; i < count; ++i) {
    to[i] = reduction == ScatterReduction::Add   ? plus(to[i], from[i])
            : reduction == ScatterReduction::Mul ? times(to[i], from[i])
            : reduction == ScatterReduction::Max ? larger(to[i], from[i])
                                                 : smaller(to[i], from[i]);
  }
}

void update(const Tensor& data, int64_t to, const Tensor& updates, int64_t from, int64_t count,
            ScatterReduction reduction) {
  if (reduction == ScatterReduction::None) {
    const size_t size = size_of(data.dtype());
    std::memcpy(data.data() + to * size, updates.data() + from * size, count * size);
    return;
  }
  visit_number(data.dtype(), [&]<typename T>(T) {
    reduce_into(data.data<T>() + to, updates.data<T>() + from, count, reduction);
  });
}

template <typename Positions>
Definition scatter_at(const Site& site) {
  const auto reduction =
      static_cast<ScatterReduction>(site.choice("reduction", {"none", "add", "mul", "max", "min"}));
  const TensorType updates{site.dtype(0), Positions::shape_of(site)};
  if (site.type(2) != updates) fail("the updates must be ", updates, ", but are ", site.type(2));
  const auto kernel = [positions = Positions(site), reduction](Tensors in, Tensors out) {
    convert(in[0], out[0]);
    positions.for_each(in[1], [&](int64_t to, int64_t from) {
      update(out[0], to, in[2], from, positions.block(), reduction);
    });
  };
  return {{site.type(0)}, kernel, reduction == ScatterReduction::None ? nullptr : as_numbers};
}

}  // namespace

std::vector<Operator> indexing_operators() {
  return {{"Gather", gather, 2, {.axes = one_axis<0>, .layout = {.axis_attribute = true}}},
          {"GatherElements", gather_at<ElementPositions>, 2},
          {"GatherND", gather_at<BlockPositions>, 2},
          {"ScatterElements", scatter_at<ElementPositions>, 3},
          {"ScatterND", scatter_at<BlockPositions>, 3}};
}

}  // namespace sinew::operators
