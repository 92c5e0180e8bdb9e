#include <cmath>

#include "core/image/convert_reference.h"
#include "core/image/tensor_image.h"
#include "tests/core/image/conversions.h"
#include "tests/core/image/simd_targets.h"
#include "tests/support/allocations.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

const std::vector kFilters{Filter::Bilinear, Filter::Area, Filter::Nearest};
const Colorimetry kFullRange{.full_range = true};

Tensor picture_tensor(Size size, int channels = 3, DType dtype = DType::Float32, int items = 1) {
  return Tensor({dtype, {items, size.height, size.width, channels}});
}

std::vector<float> converted(const Frame& frame, const Rect& visible, const Affine& map, Size size,
                             const Sampling& sampling = {}, int channels = 3) {
  const Tensor tensor = picture_tensor(size, channels);
  Converter().convert(frame.image(), visible, {&map, 1}, sampling, tensor);
  return {tensor.data<float>(), tensor.data<float>() + tensor.count()};
}

std::vector<float> stretched(const Frame& frame, Size size, const Sampling& sampling = {}, int channels = 3) {
  return converted(frame, frame.bounds(), fit_area(size, frame.bounds(), Fit::Stretch), size, sampling,
                   channels);
}

Frame grey_row(const std::vector<int>& levels) {
  Frame frame("GRAY8", {static_cast<int>(levels.size()), 1}, kFullRange);
  for (int x = 0; x < std::ssize(levels); ++x) frame.set_sample(0, x, 0, levels[x]);
  return frame;
}

/// One converter for all calls, so that what it keeps from one must not show in the next.
Convert on_the_cpu() {
  return [converter = std::make_shared<Converter>()](const Conversion& job) {
    const Tensor tensor(job.type);
    converter->convert(job.frame.image(), job.visible, job.maps, job.sampling, tensor, job.windows);
    return tensor;
  };
}

TEST(Convert, ColourBarsAreWithinTwoLevels) {
  on_each_simd_target([] { check_colour_bars(on_the_cpu()); });
}

TEST(Convert, AWindowHidesTheRestOfThePictureFromItsItem) {
  const Frame frame = grey_row({10, 20, 30, 40});
  const std::vector<Affine> maps(2);
  const std::vector<Rect> windows{{1, 0, 2, 1}, {3, -5, 9, 9}};
  const Tensor tensor = picture_tensor({5, 1}, 1, DType::UInt8, 2);
  Converter().convert(frame.image(), frame.bounds(), maps, {.fill_level = 7}, tensor, windows);
  EXPECT_THAT(tensor.to_ints(), ElementsAre(7, 20, 30, 7, 7, 7, 7, 7, 40, 7));
}

TEST(Convert, HdrGreysLandWhereSdrHasThem) {
  // ITU-R BT.2408's signals, in per cent, for an 18% grey card and for diffuse white.
  for (const auto& [transfer, card, white] : {std::tuple{Transfer::Hlg, 38, 75}, {Transfer::Pq, 38, 58}}) {
    const Colorimetry colorimetry{.matrix = ColorMatrix::Bt2020, .transfer = transfer};
    const auto levels = [&](int per_cent) {
      return stretched(flat_yuv("P010_10LE", colorimetry, {64 + 876 * per_cent / 100, 512, 512}), {1, 1});
    };
    EXPECT_THAT(levels(0), Each(FloatNear(0, 0.5f)));
    EXPECT_THAT(levels(card), Each(FloatNear(110, 6)));
    EXPECT_THAT(levels(white), Each(FloatNear(228, 4)));
    EXPECT_THAT(levels(100), Each(FloatNear(251, 4)));
  }
}

// Interpolation reproduces a ramp exactly, so any error in siting, order or position shows.
TEST(Convert, EveryFormatReproducesARampThroughARotation) {
  const auto ramp = [](Point p) { return Triple{8 * p.x, 240 - 8 * p.y, 10 + 3 * p.x + 4 * p.y}; };
  const Affine map = Affine::shift(15, 14) * Affine::rotation(0.6f) * Affine::shift(-8, -8);
  for (const std::string& format : format_names(true)) {
    for (const bool cosited : {false, true}) {
      Frame frame(format, {31, 29}, {.chroma_cosited_x = cosited, .chroma_cosited_y = cosited}, 6);
      frame.draw(ramp);
      std::vector<float> expected;
      for (int i = 0; i < 16 * 16; ++i) {
        const int row = i / 16;
        Triple levels = ramp(map(Point{i % 16 + 0.5f, row + 0.5f}));
        if (format == "GRAY8") levels.fill(0.299f * levels[0] + 0.587f * levels[1] + 0.114f * levels[2]);
        expected.insert(expected.end(), levels.begin(), levels.end());
      }
      EXPECT_THAT(converted(frame, frame.bounds(), map, {16, 16}), Pointwise(FloatNear(1.6f), expected))
          << format;
    }
  }
}

TEST(Convert, FiltersFollowThePixelCentreConvention) {
  const auto resized = [](const std::vector<int>& levels, int width, Filter filter) {
    return stretched(grey_row(levels), {width, 1}, {.filter = filter}, 1);
  };
  const auto near = [](const std::vector<float>& levels) { return Pointwise(FloatNear(0.01f), levels); };
  const std::vector six{0, 90, 30, 60, 240, 0};
  EXPECT_THAT(resized({0, 100, 200, 40}, 8, Filter::Bilinear), near({0, 25, 75, 125, 175, 160, 80, 40}));
  EXPECT_THAT(resized({0, 100, 200, 40}, 8, Filter::Area), near({0, 25, 75, 125, 175, 160, 80, 40}));
  EXPECT_THAT(resized(six, 2, Filter::Bilinear), near({90, 240}));
  EXPECT_THAT(resized(six, 2, Filter::Area), near({40, 100}));
  EXPECT_THAT(resized(six, 4, Filter::Area), near({30, 50, 120, 80}));
  EXPECT_THAT(resized(six, 4, Filter::Nearest), near({0, 30, 60, 0}));
}

TEST(Convert, BordersAreCrispAndHideWhatIsCroppedAway) {
  const Frame frame = grey_row({255, 255, 40, 40, 80, 80, 255, 255});
  const Rect visible{2, 0, 4, 1};
  const Affine map = Affine::shift(1, 0) * Affine::scale(0.5f, 1);
  for (const Filter filter : kFilters) {
    const auto filled = converted(frame, visible, map, {12, 1}, {filter, Border::Fill, 7}, 1);
    const auto repeated = converted(frame, visible, map, {12, 1}, {filter, Border::Replicate}, 1);
    EXPECT_THAT((std::vector{filled[1], filled[2], filled[9], filled[10], repeated[0], repeated[11]}),
                Pointwise(FloatNear(0.01f), {7, 40, 80, 7, 40, 80}));
  }
}

TEST(Convert, NormalisesInTheTensorsOrderAndClampsIntegers) {
  Frame frame("RGBx", {4, 4});
  frame.draw([](Point) { return Triple{200, 100, 10}; });
  const Affine map;
  const Sampling sampling{.order = ChannelOrder::Bgr, .mean = {20, 0, 10}, .std = {1, 8, 0.5f}};
  const auto numbers = [&](DType dtype) {
    const Tensor tensor = picture_tensor({1, 1}, 3, dtype);
    Converter().convert(frame.image(), frame.bounds(), {&map, 1}, sampling, tensor);
    return std::array{tensor.number(0), tensor.number(1), tensor.number(2)};
  };
  EXPECT_THAT(numbers(DType::Float32), ElementsAre(-10, 12.5, 380));
  EXPECT_THAT(numbers(DType::Float16), ElementsAre(-10, 12.5, 380));
  EXPECT_THAT(numbers(DType::UInt8), ElementsAre(0, testing::AnyOf(12, 13), 255));
  EXPECT_THAT(numbers(DType::Int8), ElementsAre(-10, testing::AnyOf(12, 13), 127));
  EXPECT_THAT(numbers(DType::Int32), ElementsAre(-10, testing::AnyOf(12, 13), 380));
}

TEST(Convert, RowPaddingIsNotReadAsPixels) {
  for (const auto& [width, padding] : {std::pair{257, 3}, {353, 3}, {641, 3}, {642, 2}, {1280, 640}}) {
    for (const char* format : {"NV12", "I420", "RGB", "YUY2"}) {
      Frame frame(format, {width, 9}, {}, padding);
      const Affine map = fit_area({97, 4}, frame.bounds(), Fit::Stretch);
      const Tensor expected = picture_tensor({97, 4});
      convert_reference(frame.image(), frame.bounds(), {&map, 1}, {}, expected);
      EXPECT_THAT(std::vector(expected.data<float>(), expected.data<float>() + expected.count()),
                  Pointwise(FloatNear(0.2f), stretched(frame, {97, 4})));
      frame.draw([](Point) { return Triple{100, 100, 100}; });
      for (const Filter filter : kFilters) {
        EXPECT_THAT(stretched(frame, {97, 4}, {filter}), Each(FloatNear(100, 1)))
            << format << " at " << width;
      }
    }
  }
}

TEST(Convert, RandomFormatsAndGeometriesEqualTheReference) {
  on_each_simd_target([] { check_random_conversions(on_the_cpu(), 1500, 0.01); });
}

TEST(Convert, WildNumbersAreHarmless) {
  const Frame frame("NV12", {33, 21});
  for (const Filter filter : kFilters) {
    for (const Border border : {Border::Fill, Border::Replicate}) {
      for (float Affine::*number :
           {&Affine::xx, &Affine::xy, &Affine::x0, &Affine::yx, &Affine::yy, &Affine::y0}) {
        for (const float wild : {NAN, INFINITY, -3e38f, 1e9f, -1e9f, 1e-40f, 0.0f}) {
          Affine map;
          map.*number = wild;
          const auto matcher = is_usable(map) ? FloatNear(127.5f, 127.5f) : FloatNear(9, 0);
          EXPECT_THAT(converted(frame, frame.bounds(), map, {11, 5}, {filter, border, 9}), Each(matcher));
        }
      }
      for (const Rect& visible : {Rect{}, Rect{NAN, 0, 5, 5}, Rect{40, 0, 5, 5}, Rect{5, 5, -3, 5}}) {
        EXPECT_THAT(converted(frame, visible, {}, {11, 5}, {filter, border, 9}), Each(9));
      }
    }
  }
}

TEST(Convert, RefusesWhatItCannotWrite) {
  const Frame frame("NV12", {8, 8});
  const auto convert = [&](const Tensor& tensor, int regions = 1, const Sampling& sampling = {}) {
    Converter().convert(frame.image(), frame.bounds(), std::vector<Affine>(regions), sampling, tensor);
  };
  EXPECT_ERROR(convert(picture_tensor({4, 4}, 2)), "[1, 4, 4, 2]");
  EXPECT_ERROR(convert(picture_tensor({4, 4}, 3, DType::Int64)), "int64");
  EXPECT_ERROR(convert(picture_tensor({4, 4}), 2), "2 regions");
  EXPECT_ERROR(convert(picture_tensor({4, 4}), 1, {.std = {1, 0, 1}}), "std must not be zero");
  EXPECT_ERROR(stretched(Frame("rggb", {1, 8}), {4, 4}), "at least 2 pixels");
}

TEST(Convert, AllocatesNothingInASteadyStream) {
  const Frame frame("P010_10LE", {64, 48}, {.transfer = Transfer::Hlg});
  const Tensor tensor = picture_tensor({16, 16}, 3, DType::UInt8);
  Converter converter;
  const auto convert = [&](Filter filter, float angle) {
    const Affine map = Affine::rotation(angle) * Affine::scale(2 + angle, 2);
    converter.convert(frame.image(), frame.bounds(), {&map, 1}, {filter}, tensor);
  };
  EXPECT_GT(allocations_in([&] { convert(Filter::Bilinear, 0); }), 0);
  for (const Filter filter : kFilters) {
    for (const float angle : {0.0f, 0.3f}) EXPECT_EQ(allocations_in([&] { convert(filter, angle); }), 0);
  }
}

TEST(TensorToImage, WritesEitherLayoutInAnyByteOrder) {
  for (const char* format : {"RGB", "RGBA", "BGRA"}) {
    const Frame frame(format, {1, 2}, {}, 5);
    const auto padding = frame.padding();
    const auto shown = [&](const Tensor& tensor, const TensorLevels& levels) {
      tensor_to_image(tensor, levels, frame.image());
      std::vector<int> samples;
      for (int i = 0; i < 6; ++i) samples.push_back(frame.sample(i % 3, 0, i / 3));
      return samples;
    };
    const std::vector<uint8_t> six{1, 2, 3, 4, 5, 6};
    EXPECT_THAT(shown(Tensor::of({1, 2, 1, 3}, six), {}), ElementsAre(1, 2, 3, 4, 5, 6));
    EXPECT_THAT(shown(Tensor::of({3, 2, 1}, six), {.channels_first = true}), ElementsAre(1, 3, 5, 2, 4, 6));
    EXPECT_THAT(
        shown(Tensor::of<float>({2, 1}, {0.5f, NAN}), {.scale = {101.4f, 1000, -10}, .offset = {10, 0, 0}}),
        ElementsAre(61, 255, 0, 0, 0, 0));
    EXPECT_ERROR(shown(Tensor::of({3, 2, 1}, six), {}), "is not a 1x2 picture");
    EXPECT_EQ(frame.padding(), padding);
    if (frame.image().format.alpha_offset == 3) {
      EXPECT_EQ(frame.image().planes[0].data[3], 255);
    }
  }
}

}  // namespace
}  // namespace sinew::test
