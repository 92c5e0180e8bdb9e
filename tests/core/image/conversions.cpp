#include "tests/core/image/conversions.h"

#include <cmath>
#include <cstdlib>

#include "core/image/convert_reference.h"
#include "tests/support/data.h"
#include "tests/support/environment.h"

namespace sinew::test {
namespace {

/// Most frames are no larger, and tolerances are stated for these.
constexpr int kUsualSide = 90;

Size random_size(Dice& dice) {
  const int kind = dice.between(0, 15);
  if (kind < 3) return {dice.between(1, 5), dice.between(1, 5)};
  if (kind == 3) return {dice.between(1, 700), dice.between(1, 3)};
  if (kind == 4) return {dice.between(1, 3), dice.between(1, 700)};
  return {dice.between(1, kUsualSide), dice.between(1, 60)};
}

Frame random_frame(Dice& dice, const std::string& format, unsigned seed) {
  const int sample_bytes = format.ends_with("LE") ? 2 : 1;
  const auto padding = [&] { return dice.flip() ? 0 : sample_bytes * dice.between(1, 19); };
  const Size size = random_size(dice);
  const Colorimetry colorimetry = dice.colorimetry();
  return {format, size, colorimetry, std::array{padding(), padding(), padding()}, seed};
}

/// It may reach past the frame's right and bottom edges.
Rect random_crop(Dice& dice, Size stored) {
  return {1.0f * dice.between(0, stored.width - 1), 1.0f * dice.between(0, stored.height - 1),
          1.0f * dice.between(1, stored.width), 1.0f * dice.between(1, stored.height)};
}

/// A fit of the whole picture, or a turned region that lies inside it, across its edge or far outside.
Affine random_map(Dice& dice, const FrameGeometry& geometry, Size tensor) {
  const Rect picture = geometry.upright_bounds();
  if (dice.flip()) {
    const Placement placement = dice.flip() ? Placement::Centre : Placement::TopLeft;
    return geometry.upright_to_stored() *
           fit_area(tensor, picture, static_cast<Fit>(dice.between(0, 2)), placement);
  }
  const float stray = dice.one_of<float>({0, 0, 20, 300});
  const Point centre{dice.real(-stray, picture.width + stray), dice.real(-stray, picture.height + stray)};
  const float angle = dice.between(0, 3) == 0 ? 0 : dice.real(-4, 4);
  const Point scale{dice.real(0.1f, 5), dice.real(0.1f, 5)};
  return geometry.upright_to_stored() * Affine::shift(centre.x, centre.y) * Affine::rotation(angle) *
         Affine::scale(scale.x, scale.y) * Affine::shift(tensor.width / -2.0f, tensor.height / -2.0f);
}

/// Floats compute positions exactly from sixty-fourths, so a point's side of an edge is never in doubt.
Affine in_sixty_fourths(Affine map) {
  for (float* number : {&map.xx, &map.xy, &map.x0, &map.yx, &map.yy, &map.y0})
    *number = std::round(*number * 64) / 64;
  return map;
}

struct Trial {
  Conversion conversion;
  std::string format;
  /// Its maps are not rounded, which only a filter and border without steps allow.
  bool is_inexact = false;
};

Trial random_trial(unsigned seed) {
  Dice dice(seed);
  const std::string format = dice.one_of(format_names(true));
  const Frame frame = random_frame(dice, format, seed);
  const Size stored = frame.image().size;
  const FrameGeometry geometry{stored, dice.flip() ? frame.bounds() : random_crop(dice, stored),
                               dice.flip() ? 1 : dice.real(0.5f, 2),
                               static_cast<Orientation>(dice.between(0, 7)), dice.flip()};
  const Sampling sampling{static_cast<Filter>(dice.between(0, 2)),
                          dice.flip() ? Border::Fill : Border::Replicate,
                          dice.real(0, 255),
                          dice.flip() ? ChannelOrder::Rgb : ChannelOrder::Bgr,
                          {dice.real(0, 128), dice.real(0, 128), dice.real(0, 128)},
                          {dice.real(1, 2), dice.real(1, 2), dice.real(1, 2)}};
  const Size size = dice.between(0, 9) == 0 ? Size{dice.between(60, 140), dice.between(1, 3)}
                                            : Size{dice.between(1, 35), dice.between(1, 20)};
  const bool is_inexact =
      sampling.filter != Filter::Nearest && sampling.border == Border::Replicate && dice.flip();
  std::vector<Affine> maps(dice.between(1, 3));
  for (Affine& map : maps) {
    map = random_map(dice, geometry, size);
    if (!is_inexact) map = in_sixty_fourths(map);
    if (dice.between(0, 29) == 0) map.xx = NAN;
  }
  const TensorType type{
      dice.one_of<DType>({DType::Float32, DType::Float16, DType::UInt8, DType::Int8, DType::Int32}),
      {std::ssize(maps), size.height, size.width, dice.one_of<int>({3, 3, 1})}};
  std::vector<Rect> windows(!is_inexact && dice.between(0, 2) == 0 ? maps.size() : 0);
  for (Rect& window : windows) window = random_crop(dice, stored);
  return {{frame, geometry.visible, maps, sampling, type, windows}, format, is_inexact};
}

/// How far a float32 tensor may be off.
double tolerance_of(const Trial& trial, double levels) {
  const Image& image = trial.conversion.frame.image();
  // A position's rounding error grows with it, and neighbouring samples of noise are up to 255 apart.
  const double side = std::max({image.size.width, image.size.height, kUsualSide});
  const double tolerance = (levels + (trial.is_inexact ? 0.05 : 0)) * side / kUsualSide;
  // The curve is steeper than 1 in places, and the CPU has a table of it.
  return image.colorimetry.transfer == Transfer::Standard ? tolerance : 3 * tolerance + 0.22;
}

void check_trial(const Trial& trial, const Convert& convert, double levels) {
  const auto& [frame, visible, maps, sampling, type, windows] = trial.conversion;
  const PixelBox picture = pixels_under(visible, frame.image().size);
  if (frame.image().format.model == ColorModel::Bayer && std::min(picture.x.size(), picture.y.size()) < 2) {
    EXPECT_ERROR(convert(trial.conversion), "at least 2 pixels");
    return;
  }
  const Tensor expected(type);
  convert_reference(frame.image(), visible, maps, sampling, expected, windows);
  const Tensor actual = convert(trial.conversion);
  ASSERT_EQ(actual.type(), type);

  const double near = tolerance_of(trial, levels);
  const double step = type.dtype == DType::Float32 ? 0 : type.dtype == DType::Float16 ? 0.125 : 1;
  const double tolerance = step == 0 ? near : step * std::ceil(near / step);
  for (int64_t i = 0; i < expected.count(); ++i) {
    if (std::abs(actual.number(i) - expected.number(i)) <= tolerance) continue;
    FAIL() << "number " << i << " is " << actual.number(i) << ", not " << expected.number(i) << " within "
           << tolerance;
  }
  if (step == 0) return;

  // Only a number that lies between two steps may go either way.
  const Tensor unrounded({DType::Float32, type.shape});
  convert_reference(frame.image(), visible, maps, sampling, unrounded, windows);
  for (int64_t i = 0; i < expected.count(); ++i) {
    const double truth = unrounded.number(i);
    if (std::abs(actual.number(i) - truth) <= std::abs(expected.number(i) - truth) + 2 * near) continue;
    FAIL() << "number " << i << " is " << actual.number(i) << ", badly rounded from " << truth;
  }
}

}  // namespace

void check_random_conversions(const Convert& convert, unsigned seeds, double levels) {
  seeds = number_from("SINEW_TEST_SEEDS", seeds);
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    const Trial trial = random_trial(seed);
    const Conversion& conversion = trial.conversion;
    const auto [width, height] = conversion.frame.image().size;
    SCOPED_TRACE(concat("seed ", seed, ": ", trial.format, " ", width, "x", height, " to ", conversion.type,
                        ", filter ", static_cast<int>(conversion.sampling.filter),
                        trial.is_inexact ? ", inexact" : ""));
    check_trial(trial, convert, levels);
  }
}

Frame flat_yuv(const std::string& format, const Colorimetry& colorimetry, std::array<int, 3> samples) {
  Frame frame(format, {8, 2}, colorimetry);
  for (int c = 0; c < 3; ++c) {
    const Size size = frame.samples_in(c);
    for (int i = 0; i < size.width * size.height; ++i)
      frame.set_sample(c, i % size.width, i / size.width, samples[c]);
  }
  return frame;
}

void check_colour_bars(const Convert& convert) {
  using testing::FloatNear;
  using testing::Pointwise;
  const std::vector<Triple> colours{{255, 255, 255}, {255, 255, 0}, {0, 255, 255}, {0, 255, 0},
                                    {255, 0, 255},   {255, 0, 0},   {0, 0, 255},   {0, 0, 0}};
  // The standards' samples for full-strength bars, in that order.
  // clang-format off
  const std::vector<std::pair<Colorimetry, std::vector<std::array<int, 3>>>> tables{
      {{ColorMatrix::Bt601, false}, {{235, 128, 128}, {210, 16, 146}, {170, 166, 16}, {145, 54, 34},
                                     {106, 202, 222}, {81, 90, 240}, {41, 240, 110}, {16, 128, 128}}},
      {{ColorMatrix::Bt709, false}, {{235, 128, 128}, {219, 16, 138}, {188, 154, 16}, {173, 42, 26},
                                     {78, 214, 230}, {63, 102, 240}, {32, 240, 118}, {16, 128, 128}}},
      {{ColorMatrix::Bt601, true}, {{255, 128, 128}, {226, 1, 149}, {179, 171, 1}, {150, 44, 21},
                                    {105, 212, 235}, {76, 85, 255}, {29, 255, 107}, {0, 128, 128}}},
      {{ColorMatrix::Bt709, true}, {{255, 128, 128}, {237, 1, 140}, {201, 157, 1}, {182, 30, 12},
                                    {73, 226, 244}, {54, 99, 255}, {18, 255, 116}, {0, 128, 128}}}};
  // clang-format on
  const auto levels_of = [&](const Frame& frame) {
    const Tensor pixel =
        convert({frame, frame.bounds(), {Affine::shift(3, 0)}, {}, {DType::Float32, {1, 1, 1, 3}}});
    return std::vector(pixel.data<float>(), pixel.data<float>() + 3);
  };
  for (const auto& [colorimetry, bars] : tables) {
    for (size_t bar = 0; bar < bars.size(); ++bar) {
      for (const char* format : {"NV12", "NV21", "I420", "YV12", "Y42B", "Y444", "YUY2", "UYVY"}) {
        EXPECT_THAT(levels_of(flat_yuv(format, colorimetry, bars[bar])),
                    Pointwise(FloatNear(2), colours[bar]))
            << format << ", bar " << bar;
      }
      EXPECT_THAT(rgb_to_yuv(colorimetry, 8)(colours[bar]), Pointwise(FloatNear(0.51f), bars[bar]));
    }
  }
  for (const char* format : {"P010_10LE", "I420_10LE"}) {
    EXPECT_THAT(levels_of(flat_yuv(format, {ColorMatrix::Bt709}, {250, 409, 960})),
                Pointwise(FloatNear(0.5f), Triple{255, 0, 0}));
    EXPECT_THAT(levels_of(flat_yuv(format, {ColorMatrix::Bt2020}, {658, 189, 100})),
                Pointwise(FloatNear(0.5f), Triple{0, 255, 0}));
  }
}

}  // namespace sinew::test
