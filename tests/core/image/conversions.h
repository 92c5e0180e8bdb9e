#pragma once

// What every converter from frames to tensors must do, on the CPU or on a device.

#include <functional>

#include "core/image/convert.h"
#include "tests/core/image/frame.h"

namespace sinew::test {

struct Conversion {
  Frame frame;
  Rect visible;
  std::vector<Affine> maps;
  Sampling sampling;
  TensorType type;
  std::vector<Rect> windows;
};

/// Gives the tensor on the host.
using Convert = std::function<Tensor(const Conversion&)>;

/// Random formats, sizes, strides, colours, crops, turns, fits, regions and tensors give what
/// `convert_reference` does, within `levels` and a step of the tensor's type. SINEW_TEST_SEEDS replaces
/// `seeds`.
void check_random_conversions(const Convert& convert, unsigned seeds, double levels);

/// Bars in BT.601 and BT.709, of limited and full range, are within 2 levels in each YUV format.
void check_colour_bars(const Convert& convert);

/// A small frame with the same Y, U and V samples everywhere.
Frame flat_yuv(const std::string& format, const Colorimetry& colorimetry, std::array<int, 3> samples);

}  // namespace sinew::test
