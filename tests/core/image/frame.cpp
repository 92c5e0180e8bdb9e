#include "tests/core/image/frame.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/error.h"

namespace sinew::test {
namespace {

PixelFormat yuv(Component y, Component u, Component v, int bits = 8, int bit_shift = 0) {
  return {ColorModel::Yuv, {y, u, v}, bits, bit_shift};
}

PixelFormat rgb(const std::string& order) {
  const auto at = [&](char letter) { return static_cast<int>(order.find(letter)); };
  const auto step = static_cast<int>(order.size());
  return {.components = {{{0, at('R'), step}, {0, at('G'), step}, {0, at('B'), step}}},
          .alpha_offset = at('A')};
}

using NamedFormats = std::vector<std::pair<std::string, PixelFormat>>;

NamedFormats list_formats() {
  NamedFormats formats{
      {"NV12", yuv({}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1})},
      {"NV21", yuv({}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1})},
      {"I420", yuv({}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1})},
      {"YV12", yuv({}, {2, 0, 1, 1, 1}, {1, 0, 1, 1, 1})},
      {"Y42B", yuv({}, {1, 0, 1, 1}, {2, 0, 1, 1})},
      {"Y444", yuv({}, {1}, {2})},
      {"YUY2", yuv({0, 0, 2}, {0, 1, 4, 1}, {0, 3, 4, 1})},
      {"UYVY", yuv({0, 1, 2}, {0, 0, 4, 1}, {0, 2, 4, 1})},
      {"P010_10LE", yuv({0, 0, 2}, {1, 0, 4, 1, 1}, {1, 2, 4, 1, 1}, 10, 6)},
      {"I420_10LE", yuv({0, 0, 2}, {1, 0, 2, 1, 1}, {2, 0, 2, 1, 1}, 10)},
      {"GRAY8", {.model = ColorModel::Gray}},
      {"bggr", {.model = ColorModel::Bayer, .bayer = BayerPattern::Bggr}},
      {"gbrg", {.model = ColorModel::Bayer, .bayer = BayerPattern::Gbrg}},
      {"grbg", {.model = ColorModel::Bayer, .bayer = BayerPattern::Grbg}},
      {"rggb", {.model = ColorModel::Bayer, .bayer = BayerPattern::Rggb}},
  };
  for (const char* order : {"RGB", "BGR", "RGBA", "BGRA", "ARGB", "ABGR", "RGBx", "BGRx", "xRGB", "xBGR"}) {
    formats.emplace_back(order, rgb(order));
  }
  return formats;
}

const NamedFormats& all_formats() {
  static const NamedFormats kFormats = list_formats();
  return kFormats;
}

PixelFormat format_named(const std::string& wanted) {
  for (const auto& [name, format] : all_formats()) {
    if (name == wanted) return format;
  }
  fail("no test format is called ", wanted);
}

int bayer_channel(BayerPattern pattern, int x, int y) {
  const std::string sites = std::array{"bggr", "gbrg", "grbg", "rggb"}[static_cast<int>(pattern)];
  return static_cast<int>(std::string("rgb").find(sites[y % 2 * 2 + x % 2]));
}

/// Memory that ends where a forbidden page starts.
std::shared_ptr<uint8_t> allocate_before_guard(size_t bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t usable = (bytes + page - 1) / page * page;
  void* const start =
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail("cannot map a test frame");
  uint8_t* const guard = static_cast<uint8_t*>(start) + usable;
  if (mprotect(guard, page, PROT_NONE) != 0) fail("cannot guard a test frame");
  return {guard - bytes, [=](uint8_t*) { munmap(start, usable + page); }};
}

}  // namespace

std::vector<std::string> format_names(bool with_bayer) {
  std::vector<std::string> names;
  for (const auto& [name, format] : all_formats()) {
    if (with_bayer || format.model != ColorModel::Bayer) names.push_back(name);
  }
  return names;
}

Frame::Frame(const std::string& format, Size size, const Colorimetry& colorimetry, std::array<int, 3> padding,
             unsigned seed)
    : image_{format_named(format), colorimetry, size}, padding_(padding) {
  for (int channel = 0; channel < channels(); ++channel) {
    const Component& component = image_.format.components[channel];
    int& stride = image_.planes[component.plane].stride;
    stride = std::max(stride, samples_in(channel).width * component.step + padding[component.plane]);
    rows_[component.plane] = samples_in(channel).height;
  }
  Dice dice(seed);
  for (int index = 0; index < 3 && rows_[index] > 0; ++index) {
    Plane& plane = image_.planes[index];
    const size_t bytes = static_cast<size_t>(plane.stride) * rows_[index] - padding[index];
    const auto memory = allocate_before_guard(bytes);
    plane.data = memory.get();
    std::generate_n(plane.data, bytes, [&] { return static_cast<uint8_t>(dice.between(0, 255)); });
    mappings_.push_back(memory);
  }
}

int Frame::channels() const {
  return image_.format.model == ColorModel::Gray || image_.format.model == ColorModel::Bayer ? 1 : 3;
}

Size Frame::samples_in(int channel) const {
  const Component& component = image_.format.components[channel];
  return {((image_.size.width - 1) >> component.shift_x) + 1,
          ((image_.size.height - 1) >> component.shift_y) + 1};
}

Point Frame::site(int channel, int x, int y) const {
  const auto along = [](int index, int shift, bool cosited) {
    return static_cast<float>(index << shift) + (shift == 0 || cosited ? 0.5f : 1.0f);
  };
  const Component& component = image_.format.components[channel];
  return {along(x, component.shift_x, image_.colorimetry.chroma_cosited_x),
          along(y, component.shift_y, image_.colorimetry.chroma_cosited_y)};
}

uint8_t* Frame::address(int channel, int x, int y) const {
  const Component& component = image_.format.components[channel];
  const Plane& plane = image_.planes[component.plane];
  return plane.data + y * plane.stride + x * component.step + component.offset;
}

int Frame::sample(int channel, int x, int y) const {
  int word = 0;
  std::memcpy(&word, address(channel, x, y), (image_.format.bits + 7) / 8);
  return (word >> image_.format.bit_shift) & ((1 << image_.format.bits) - 1);
}

void Frame::set_sample(int channel, int x, int y, int value) {
  const int word = std::clamp(value, 0, (1 << image_.format.bits) - 1) << image_.format.bit_shift;
  std::memcpy(address(channel, x, y), &word, (image_.format.bits + 7) / 8);
}

void Frame::draw(const std::function<Triple(Point)>& levels_at) {
  const PixelFormat& format = image_.format;
  for (int channel = 0; channel < channels(); ++channel) {
    const Size size = samples_in(channel);
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        const Triple samples = rgb_to_samples(levels_at(site(channel, x, y)), format, image_.colorimetry);
        const int taken = format.model == ColorModel::Bayer ? bayer_channel(format.bayer, x, y) : channel;
        set_sample(channel, x, y, static_cast<int>(std::lround(samples[taken])));
      }
    }
  }
}

std::vector<uint8_t> Frame::padding() const {
  std::vector<uint8_t> bytes;
  for (int index = 0; index < 3; ++index) {
    for (int row = 1; row < rows_[index]; ++row) {
      const uint8_t* const next_row = image_.planes[index].data + row * image_.planes[index].stride;
      bytes.insert(bytes.end(), next_row - padding_[index], next_row);
    }
  }
  return bytes;
}

float Dice::wild() {
  return one_of<float>({NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 3e9f, -1e7f, 1e-40f, 0, 5, 17, 30});
}

Colorimetry Dice::colorimetry() {
  return {static_cast<ColorMatrix>(between(0, 4)), flip(),
          between(0, 3) == 0 ? one_of<Transfer>({Transfer::Hlg, Transfer::Pq}) : Transfer::Standard, flip(),
          flip()};
}

}  // namespace sinew::test
