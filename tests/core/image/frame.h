#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/image/color.h"

namespace sinew::test {

/// Under GStreamer's names.
std::vector<std::string> format_names(bool with_bayer);

/// An image that owns its memory. Each plane ends, with its last sample, at a page that may not be touched.
class Frame {
 public:
  /// Every byte, padding too, starts as noise.
  Frame(const std::string& format, Size size, const Colorimetry& colorimetry = {}, int padding = 0,
        unsigned seed = 1)
      : Frame(format, size, colorimetry, {padding, padding, padding}, seed) {}
  /// With each plane's own padding.
  Frame(const std::string& format, Size size, const Colorimetry& colorimetry, std::array<int, 3> padding,
        unsigned seed);

  const Image& image() const { return image_; }
  Rect bounds() const { return FrameGeometry::whole(image_.size).visible; }
  int channels() const;
  Size samples_in(int channel) const;
  /// Where a sample is sited, in stored coordinates.
  Point site(int channel, int x, int y) const;
  int sample(int channel, int x, int y) const;
  void set_sample(int channel, int x, int y, int value);
  /// Sets every sample from the RGB levels at its site.
  void draw(const std::function<Triple(Point)>& levels_at);
  /// The bytes between the rows.
  std::vector<uint8_t> padding() const;

 private:
  uint8_t* address(int channel, int x, int y) const;

  Image image_;
  std::array<int, 3> padding_;
  std::array<int, 3> rows_{};
  std::vector<std::shared_ptr<void>> mappings_;
};

/// A small generator whose numbers are the same everywhere.
class Dice {
 public:
  explicit Dice(unsigned seed) : state_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(next() % (high - low + 1)); }
  float real(float low, float high) {
    return low + (high - low) * static_cast<float>(next() % 100000) / 1e5f;
  }
  bool flip() { return between(0, 1) == 1; }
  template <typename T>
  T one_of(const std::vector<T>& choices) {
    return choices[next() % choices.size()];
  }
  Colorimetry colorimetry();
  /// NaN, infinite, huge or tiny, and now and then ordinary.
  float wild();

 private:
  uint32_t next() {
    state_ = state_ * 6364136223846793005u + 1442695040888963407u;
    return static_cast<uint32_t>(state_ >> 33);
  }

  uint64_t state_;
};

}  // namespace sinew::test
