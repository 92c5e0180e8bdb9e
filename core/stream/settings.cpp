#include "core/stream/settings.h"

namespace sinew {
namespace {

template <typename T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

SelectorOptions InputSettings::selection_for(const ImageInput& image) const {
  return {.fit = fit.value_or(image.fit),
          .placement = image.placement,
          .tiles = tiles,
          .tiles_per_pass = tiles_per_pass};
}

Sampling InputSettings::sampling_for(const ImageInput& image) const {
  Sampling sampling = image.sampling;
  sampling.filter = filter.value_or(sampling.filter);
  sampling.order = order.value_or(sampling.order);
  sampling.mean = mean.value_or(sampling.mean);
  sampling.std = std.value_or(sampling.std);
  return sampling;
}

InputSettings InputSettings::for_finder() const {
  return {.fit = fit, .filter = filter, .tiles = tiles, .tiles_per_pass = tiles_per_pass};
}

InputSettings InputSettings::for_landmarks() const {
  return {.input = input, .filter = filter, .order = order, .mean = mean, .std = std};
}

Needs& Needs::operator+=(const Needs& more) {
  outputs.poses |= more.outputs.poses;
  outputs.masks |= more.outputs.masks;
  outputs.default_tensors |= more.outputs.default_tensors;
  append(outputs.tensors, more.outputs.tensors);
  append(outputs.pictures, more.outputs.pictures);
  trackers.insert(more.trackers.begin(), more.trackers.end());
  mirrored |= more.mirrored;
  searches_always |= more.searches_always;
  append(cascades, more.cascades);
  return *this;
}

}  // namespace sinew
