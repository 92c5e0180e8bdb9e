#include "backends/gpu/frames/frame_kernels.h"

#include <cmath>
#include <cstring>
#include <thread>

#include "backends/gpu/context.h"
#include "backends/gpu/frames/memory_choice.h"
#include "backends/gpu/frames/tensor_target.h"
#include "core/image/figures.h"
#include "core/image/host_frame.h"
#include "tests/backends/gpu/devices.h"
#include "tests/core/image/conversions.h"
#include "tests/support/data.h"
#include "tests/support/graph_builder.h"

namespace sinew::test {
namespace {

/// A frame's planes, one after another, in a buffer on the device.
class DeviceFrame {
 public:
  DeviceFrame(gpu::Backend& backend, const Frame& frame, std::array<size_t, 3> gaps = {})
      : backend_(backend) {
    const Image& host = frame.image();
    image = {host.format, host.colorimetry, host.size};
    for (const Grid& grid : Grids(host, pixels_under(frame.bounds(), host.size), Alpha::Include)) {
      const int plane =
          host.format.model == ColorModel::Bayer ? 0 : host.format.components[grid.fields[0].channel].plane;
      sizes_[plane] =
          std::max<size_t>(sizes_[plane], grid.row(grid.y.last) + grid.row_bytes - host.planes[plane].data);
    }
    size_t start = 0;
    for (size_t plane = 0; plane < 3; start += sizes_[plane++]) {
      start += gaps[plane];
      image.planes[plane] = {nullptr, start, host.planes[plane].stride};
    }
    Tensor bytes({DType::UInt8, {static_cast<int64_t>((start + 3) / 4 * 4)}});
    for (size_t plane = 0; plane < 3; ++plane)
      std::copy_n(host.planes[plane].data, sizes_[plane], bytes.data<uint8_t>() + image.planes[plane].offset);
    bytes_ = upload(backend, bytes);
    for (size_t plane = 0; plane < 3 && sizes_[plane] > 0; ++plane)
      image.planes[plane].buffer = gpu::device_storage(bytes_)->buffer;
  }

  /// Overwrites a frame like the first, padding and all.
  void copy_to(const Frame& frame) const {
    const Tensor bytes = backend_.download(bytes_);
    for (size_t plane = 0; plane < 3; ++plane)
      std::copy_n(bytes.data<uint8_t>() + image.planes[plane].offset, sizes_[plane],
                  frame.image().planes[plane].data);
  }

  gpu::DeviceImage image;

 private:
  gpu::Backend& backend_;
  std::array<size_t, 3> sizes_{};
  Tensor bytes_;
};

int largest_difference(const Frame& a, const Frame& b) {
  int largest = 0;
  for (int channel = 0; channel < a.channels(); ++channel) {
    for (int y = 0; y < a.samples_in(channel).height; ++y) {
      for (int x = 0; x < a.samples_in(channel).width; ++x)
        largest = std::max(largest, std::abs(a.sample(channel, x, y) - b.sample(channel, x, y)));
    }
  }
  return largest;
}

class FrameKernels : public ::testing::TestWithParam<std::string> {
 protected:
  /// Any offset or stride at which samples are aligned.
  int some_bytes(bool two_a_sample) { return dice_.between(0, 7) * (two_a_sample ? 2 : 1); }
  DeviceFrame on_device(const Frame& frame) {
    std::array<size_t, 3> gaps{};
    for (size_t& gap : gaps) gap = dice_.flip() ? 0 : some_bytes(frame.image().format.bits > 8);
    return {*backend_, frame, gaps};
  }
  Tensor on_device(const TensorType& type) { return {type, backend_->allocate(type.bytes())}; }

  Convert converter() {
    return [this](const Conversion& job) {
      const DeviceFrame source = on_device(job.frame);
      const Tensor tensor = on_device(job.type);
      kernels_.convert(source.image, job.visible, job.maps, job.sampling, tensor, {}, job.windows);
      return backend_->download(tensor);
    };
  }

  DrawList some_figures(Size frame) {
    const auto color = [&] {
      const auto byte = [&] { return static_cast<uint8_t>(dice_.between(0, 255)); };
      return Color{byte(), byte(), byte(), byte()};
    };
    const auto point = [&] {
      return Point{dice_.real(-20, frame.width + 20.0f), dice_.real(-20, frame.height + 20.0f)};
    };
    DrawList list;
    const Affine to_frame = Affine{0.25f, 0.125f, -2, -0.125f, 0.25f, 1}.inverse();
    list.tints.push_back({{random_tensor({9, 11}, 3, 0, 255).as(DType::UInt8), to_frame}, color()});
    list.tints[0].mask.to_frame.x0 += 0.01f;
    list.tints.push_back({list.tints[0].mask, color(), dice_.real(2, 20)});
    for (int i = 0; i < 6; ++i) list.strokes.push_back({point(), point(), dice_.real(0.3f, 6), color()});
    list.strokes[0].to = list.strokes[0].from;
    list.strokes.push_back({{NAN, 0}, {INFINITY, 3}, 2, color()});
    list.strokes.push_back({{-1e30f, 7}, {1e30f, 7}, 2, color()});
    return list;
  }

  Dice dice_{7};
  std::shared_ptr<gpu::Backend> backend_ = gpu::make_backend(gpu_device(GetParam()), {}, gpu::Limits{});
  gpu::FrameKernels kernels_{backend_};
};

TEST_P(FrameKernels, ConvertAsTheReferenceDoes) { check_random_conversions(converter(), 200, 0.03); }

TEST_P(FrameKernels, ColourBarsAreWithinTwoLevels) { check_colour_bars(converter()); }

TEST_P(FrameKernels, MakeThumbnailsAndLevelTheExposureAsTheCpuDoes) {
  const Size size{kThumbnailSide, kThumbnailSide};
  const std::vector<Affine> maps{Affine{}, Affine::shift(-5, 3)};
  gpu::TensorTarget target(backend_);
  for (const auto& [white, is_dim] :
       {std::pair{2.0f, false}, {20.0f, true}, {100.0f, true}, {140.0f, false}}) {
    SCOPED_TRACE(white);
    const Tensor pixels = random_tensor({size.height, size.width, 4}, 1, 0, white).as(DType::UInt8);
    pixels.data<uint8_t>()[0] = white > 2 ? 255 : 0;
    const Image on_host{pixel_format(NamedFormat::Rgba),
                        {.full_range = true},
                        size,
                        {{{pixels.data<uint8_t>(), 4 * size.width}}}};
    const gpu::DeviceImage on_gpu{
        on_host.format,
        on_host.colorimetry,
        size,
        {{{gpu::device_storage(upload(*backend_, pixels))->buffer, 0, 4 * size.width}}}};
    FrameCounters counters;
    const auto convert = [&](const auto& image, bool level_exposure) {
      Thumbnails order{maps, level_exposure};
      const Tensor tensor =
          backend_->download(target.convert(image, {.visible = FrameGeometry::whole(size).visible,
                                                    .tensor_to_stored = maps,
                                                    .sampling = {.fill_level = 114},
                                                    .type = {DType::Float32, {2, 30, 20, 3}},
                                                    .counters = &counters,
                                                    .thumbnails = &order}));
      return std::pair(tensor, order.collect());
    };
    const auto difference = [](const Tensor& a, const Tensor& b) {
      double largest = 0;
      for (int64_t i = 0; i < a.count(); ++i)
        largest = std::max(largest, std::abs(a.number(i) - b.number(i)));
      return largest;
    };
    const auto [expected, expected_thumbnails] = convert(on_host, true);
    const auto [actual, actual_thumbnails] = convert(on_gpu, true);
    EXPECT_EQ(counters.readbacks, 1u);
    EXPECT_EQ(difference(actual_thumbnails, expected_thumbnails), 0);
    EXPECT_LT(difference(actual, expected), 0.01);
    EXPECT_EQ(difference(actual, convert(on_gpu, false).first) > 0, is_dim);
  }
}

TEST_P(FrameKernels, PaintAsTheCpuDoesAndLeavePaddingAlone) {
  for (const std::string& format : format_names(false)) {
    for (const Size size : {Size{dice_.between(60, 90), dice_.between(30, 50)}, Size{1, 9}}) {
      const Colorimetry colorimetry = dice_.colorimetry();
      const int padding = some_bytes(format.ends_with("LE"));
      const Frame expected(format, size, colorimetry, padding);
      const Frame actual(format, size, colorimetry, padding);
      const DrawList list = some_figures(size);
      paint(list, expected.image());
      ASSERT_GT(largest_difference(actual, expected), 0);

      const DeviceFrame canvas = on_device(actual);
      kernels_.paint(list, canvas.image)->wait();
      canvas.copy_to(actual);
      EXPECT_LE(largest_difference(actual, expected), 1) << format << ", " << size.width << " wide";
      EXPECT_EQ(actual.padding(), expected.padding()) << format;
    }
  }
}

TEST_P(FrameKernels, PaintWildNumbersInsideTheFrame) {
  const auto wild = [&] { return dice_.wild(); };
  const Tensor coverage = Tensor::of<uint8_t>({2, 2}, {255, 0, 9, 255});
  for (const char* format : {"NV12", "YUY2", "RGB", "BGRA"}) {
    const Frame before(format, {35, 19}, {}, 4);
    const Frame after(format, {35, 19}, {}, 4);
    DrawList list;
    for (int i = 0; i < 100; ++i) {
      list.strokes.push_back({{wild(), wild()}, {wild(), wild()}, wild(), {255, 0, 0}});
      list.tints.push_back({{coverage, {wild(), wild(), wild(), wild(), wild(), wild()}},
                            {0, 255, 0},
                            i % 10 == 0 ? wild() : 0});
    }
    const DeviceFrame canvas = on_device(after);
    kernels_.paint(list, canvas.image)->wait();
    canvas.copy_to(after);
    EXPECT_GT(largest_difference(after, before), 0) << format;
    EXPECT_EQ(after.padding(), before.padding()) << format;
  }
}

TEST_P(FrameKernels, ShowAsTheCpuDoes) {
  constexpr Size kSize{13, 7};
  const std::vector<Shape> shapes{{1, 3, 7, 13}, {1, 7, 13, 3}, {7, 13}};
  for (const char* format : {"RGBA", "BGRA", "xRGB"}) {
    for (size_t i = 0; i < shapes.size(); ++i) {
      const Tensor tensor = random_tensor(shapes[i], 1, -100, 100)
                                .as(dice_.one_of<DType>({DType::Float32, DType::Int8, DType::Float16}));
      const TensorLevels levels{
          i == 0, {2, 1, 0.5f}, {128, 100, 0}, dice_.flip() ? ChannelOrder::Rgb : ChannelOrder::Bgr};
      const Frame expected(format, kSize, {}, 8);
      const Frame actual(format, kSize, {}, 8);
      tensor_to_image(tensor, levels, expected.image());
      const DeviceFrame canvas(*backend_, actual, {4});
      kernels_.show(dice_.flip() ? tensor : upload(*backend_, tensor, 4), levels, canvas.image)->wait();
      canvas.copy_to(actual);
      EXPECT_EQ(largest_difference(actual, expected), 0) << format << " from " << tensor.type();
      EXPECT_EQ(actual.padding(), expected.padding());
    }
  }
}

TEST_P(FrameKernels, RefuseWhatTheyCannotReach) {
  const Frame frame("I420", {16, 16});
  DeviceFrame source(*backend_, frame);
  const std::array maps{Affine()};
  const TensorType type{DType::Float32, {1, 4, 4, 3}};
  EXPECT_ERROR(kernels_.convert(source.image, frame.bounds(), maps, {}, Tensor(type)), "is not on");
  source.image.planes[2].buffer = backend_->allocate_buffer(1024, gpu::Memory::Device);
  EXPECT_ERROR(kernels_.convert(source.image, frame.bounds(), maps, {}, on_device(type)), "cannot address");
}

TEST(FrameMemory, TheHostsReadAfterTheKernelIsTimedToo) {
  const auto device = std::make_shared<PosingDevice>(gpu_device("vulkan"));
  // As memory that the CPU does not cache would be.
  device->on_map = [](gpu::Access access) {
    if (access == gpu::Access::Read) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  };
  gpu::FrameJob job{
      .image = {.format = {.model = ColorModel::Gray}, .size = {8, 8}}, .bytes = 64, .tensor = {2, 2}};
  job.image.planes[0].stride = 8;
  const auto times = gpu::time_frame_memory(gpu::make_backend(device, {}), job, 3);
  const auto* mapped =
      std::ranges::find(gpu::kFrameMemoryKinds, gpu::Memory::Mapped, &gpu::FrameMemoryKind::memory);
  EXPECT_GE(times.at(mapped - gpu::kFrameMemoryKinds.data()), 20);
}

INSTANTIATE_TEST_SUITE_P(Gpus, FrameKernels, ::testing::ValuesIn(gpu_backends()),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace sinew::test
