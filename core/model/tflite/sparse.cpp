#include "core/model/tflite/tensors.h"

// A sparse tensor is a tree with a level for each axis, then one for each axis that is cut into blocks. A
// dense level lists all of its indices, and a compressed one a range of them for each of its parents.

namespace sinew::tflite {
namespace {

struct Level {
  int64_t size = 0;
  /// In the dense tensor, in elements.
  int64_t stride = 0;
  bool compressed = false;
  std::vector<int32_t> segments;
  std::vector<int32_t> indices;
};

void require_sound_sparsity(bool condition) {
  if (!condition) fail("its sparse encoding is damaged");
}

std::vector<int32_t> numbers_of(schema::Indices type, const void* table, size_t most) {
  require_sound_sparsity(table != nullptr);
  if (type == schema::Indices::Bytes)
    return to_vector<int32_t>(static_cast<const schema::Bytes*>(table)->values(), most);
  if (type == schema::Indices::Shorts)
    return to_vector<int32_t>(static_cast<const schema::Shorts*>(table)->values(), most);
  require_sound_sparsity(type == schema::Indices::Numbers);
  return to_vector<int32_t>(static_cast<const schema::Numbers*>(table)->values(), most);
}

std::vector<Level> levels_of(const schema::Sparsity& sparsity, const Shape& shape) {
  const Ints order = axis_list(sparsity.order());
  const Ints blocked_axes = axis_list(sparsity.block_map());
  const int rank = shape.rank();
  require_sound_sparsity(std::ssize(blocked_axes) <= rank && order.size() == rank + blocked_axes.size());
  require_sound_sparsity(length_of(sparsity.levels()) == order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis)
    require_sound_sparsity(std::count(order.begin(), order.end(), axis) == 1);

  std::vector<Level> by_axis(order.size());
  int64_t stride = 1;
  for (int axis = rank - 1; axis >= 0; stride *= shape[axis--]) by_axis[axis] = {shape[axis], stride};
  for (size_t place = 0; place < order.size(); ++place) {
    if (order[place] < rank) continue;
    const int64_t axis = blocked_axes[order[place] - rank];
    const int64_t block = sparsity.levels()->Get(place)->size();
    require_sound_sparsity(axis >= 0 && axis < rank && block > 0 && by_axis[axis].size % block == 0);
    by_axis[order[place]] = {block, by_axis[axis].stride};
    by_axis[axis].size /= block;
    by_axis[axis].stride *= block;
  }

  std::vector<Level> levels;
  for (size_t place = 0; place < order.size(); ++place) {
    const schema::Level& stored = *sparsity.levels()->Get(place);
    Level& level = levels.emplace_back(by_axis[order[place]]);
    level.compressed = stored.compressed();
    if (!level.compressed) continue;
    level.segments = numbers_of(stored.segments_type(), stored.segments(), shape.count() + 1);
    level.indices = numbers_of(stored.indices_type(), stored.indices(), shape.count());
    require_sound_sparsity(std::is_sorted(level.segments.begin(), level.segments.end()));
  }
  return levels;
}

/// The dense offsets of this level's entries, given those of its parents.
Ints descend(const Level& level, const Ints& parents) {
  Ints offsets;
  require_sound_sparsity(!level.compressed ||
                         (level.segments.size() > parents.size() && level.segments.front() == 0 &&
                          level.segments.back() <= std::ssize(level.indices)));
  for (size_t parent = 0; parent < parents.size(); ++parent) {
    const int64_t first = level.compressed ? level.segments[parent] : 0;
    const int64_t end = level.compressed ? level.segments[parent + 1] : level.size;
    require_sound_sparsity(end - first <= level.size);
    for (int64_t place = first; place < end; ++place) {
      const int64_t index = level.compressed ? level.indices[place] : place;
      require_sound_sparsity(index >= 0 && index < level.size);
      offsets.push_back(parents[parent] + index * level.stride);
    }
  }
  return offsets;
}

}  // namespace

Tensor densify(const schema::Sparsity& sparsity, const Tensor& stored, const Shape& shape) {
  const std::vector<Level> levels = levels_of(sparsity, shape);
  // Each entry of a level needs a segment or a number further down, so the file bounds how many there are.
  int64_t most = stored.count();
  for (const Level& level : levels) most = std::max<int64_t>(most, std::ssize(level.segments));
  Ints offsets{0};
  for (const Level& level : levels) {
    require_sound_sparsity(level.compressed || std::ssize(offsets) * level.size <= most);
    offsets = descend(level, offsets);
  }
  require_sound_sparsity(std::ssize(offsets) <= stored.count());

  const Tensor dense({stored.dtype(), shape});
  visit_dtype(dense.dtype(), [&]<typename T>(T) {
    for (size_t i = 0; i < offsets.size(); ++i) dense.data<T>()[offsets[i]] = stored.data<T>()[i];
  });
  return dense;
}

}  // namespace sinew::tflite
