#include "core/model/tflite/flex_map.h"

#include <bit>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sinew::tflite {
namespace {

// A type's byte has one of these, then the logarithm of a width in two bits.
enum FlexType : uint64_t { kFlexInt = 1, kFlexUnsigned = 2, kFlexFloat = 3, kFlexMap = 9 };

/// Each read throws std::out_of_range if it would leave the bytes.
class FlexReader {
 public:
  explicit FlexReader(std::span<const uint8_t> bytes)
      : bytes_(reinterpret_cast<const char*>(bytes.data()), bytes.size()) {}

  uint64_t bits(size_t at, size_t width) const {
    if (!std::has_single_bit(width) || width > 8) throw std::out_of_range("a width");
    uint64_t value = 0;
    for (size_t i = 0; i < width; ++i) value |= uint64_t{static_cast<uint8_t>(bytes_.at(at + i))} << (8 * i);
    return value;
  }
  /// Offsets point backwards.
  size_t follow(size_t at, size_t width) const { return at - bits(at, width); }
  std::string text(size_t at) const { return std::string(bytes_.substr(at, bytes_.find('\0', at) - at)); }

 private:
  std::string_view bytes_;
};

}  // namespace

Attributes numbers_in_flex_map(std::span<const uint8_t> bytes) try {
  const FlexReader reader(bytes);
  const size_t root_width = reader.bits(bytes.size() - 1, 1), root_type = reader.bits(bytes.size() - 2, 1);
  if (root_type >> 2 != kFlexMap) return {};
  const size_t width = size_t{1} << (root_type & 3);
  const size_t values = reader.follow(bytes.size() - 2 - root_width, root_width);
  const size_t count = reader.bits(values - width, width), key_width = reader.bits(values - 2 * width, width);
  const size_t keys = reader.follow(values - 3 * width, width);

  Attributes numbers;
  for (size_t i = 0; i < count; ++i) {
    const std::string key = reader.text(reader.follow(keys + i * key_width, key_width));
    const uint64_t type = reader.bits(values + count * width + i, 1) >> 2;
    const uint64_t value = reader.bits(values + i * width, width);
    const size_t spare = 64 - 8 * width;
    if (type == kFlexInt) numbers[key] = static_cast<float>(static_cast<int64_t>(value << spare) >> spare);
    if (type == kFlexUnsigned) numbers[key] = static_cast<float>(value);
    if (type == kFlexFloat && width == 4) numbers[key] = std::bit_cast<float>(static_cast<uint32_t>(value));
    if (type == kFlexFloat && width == 8) numbers[key] = static_cast<float>(std::bit_cast<double>(value));
  }
  return numbers;
} catch (const std::out_of_range&) {
  return {};
}

}  // namespace sinew::tflite
