#include "core/image/exposure.h"

#include <gtest/gtest.h>

#include "core/image/convert_reference.h"
#include "core/image/host_frame.h"

namespace sinew::test {
namespace {

constexpr int kPixels = kThumbnailSide * kThumbnailSide;

/// Grey that rises from black to `white`, and then has `count` pixels of another level.
Tensor ramp(int white, int count = 0, uint8_t level = 0) {
  Tensor picture(thumbnails_type(1));
  for (int i = 0; i < 3 * kPixels; ++i) picture.data<uint8_t>()[i] = i / 3 * white / (kPixels - 1);
  std::fill_n(picture.data<uint8_t>(), 3 * count, level);
  return picture;
}

TEST(Exposure, OnlyDimPicturesGetGain) {
  EXPECT_EQ(exposure_gain(ramp(255)), 1);
  EXPECT_EQ(exposure_gain(ramp(140)), 1);
  EXPECT_EQ(exposure_gain(ramp(0)), 1);
  EXPECT_NEAR(exposure_gain(ramp(64)), 3.3, 0.1);
  EXPECT_NEAR(exposure_gain(ramp(64, 10, 255)), 3.3, 0.1) << "a lamp in a dark room";
  EXPECT_EQ(exposure_gain(ramp(0, 10, 255)), 1) << "something bright against black";
}

TEST(Exposure, GainHasNoSteps) {
  for (int white = 1; white < 255; ++white)
    EXPECT_NEAR(gain_for_white(white) / gain_for_white(white + 1), 1.03, 0.031) << white;
}

TEST(Exposure, GainKeepsHighlightsApartAndLeavesTheFill) {
  std::array<uint8_t, 9> pixels{10, 10, 10, 127, 127, 127, 255, 255, 255};
  const Image image{pixel_format(NamedFormat::Rgb), {.full_range = true}, {3, 1}, {{{pixels.data(), 9}}}};
  const Sampling sampling{.fill_level = 20, .gain = 4};
  const std::array maps{Affine{}};
  const Tensor fast({DType::UInt8, {1, 1, 4, 1}});
  const Tensor plain(fast.type());
  Converter().convert(image, {0, 0, 3, 1}, maps, sampling, fast);
  convert_reference(image, {0, 0, 3, 1}, maps, sampling, plain);
  EXPECT_EQ(fast.to_ints(), (std::vector<int64_t>{40, 223, 255, 20}));
  EXPECT_EQ(plain.to_ints(), fast.to_ints());
}

}  // namespace
}  // namespace sinew::test
