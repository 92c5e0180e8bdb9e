#include "tools/pose/photo_chunks.h"

#include <gst/gst.h>

#include "tools/pose/byte_order.h"

namespace sinew::tools {
namespace {

using namespace std::string_view_literals;

constexpr size_t kLongestExif = 1 << 16;

/// The segments before the picture may hold a thumbnail, with an end marker of its own.
PhotoChunks read_jpeg(std::string_view bytes) {
  constexpr char kStartOfScan = '\xda';
  size_t at = 2;
  while (at + 4 <= bytes.size() && bytes[at] == '\xff' && bytes[at + 1] != kStartOfScan)
    at += bytes[at + 1] == '\xff' ? 1 : 2 + big_endian(&bytes[at + 2], 2);
  return {.is_cut_short = bytes.find("\xff\xd9", at) == std::string_view::npos};
}

PhotoChunks read_png(std::string_view bytes) {
  PhotoChunks found{.is_cut_short = true};
  for (uint64_t at = 8; at + 8 <= bytes.size() && found.is_cut_short;) {
    const uint64_t size = big_endian(&bytes[at], 4);
    const std::string_view name = bytes.substr(at + 4, 4);
    if (name == "eXIf") found.exif = bytes.substr(at + 8, size);
    found.is_cut_short = name != "IEND";
    at += 12 + size;
  }
  return found;
}

PhotoChunks read_webp(std::string_view bytes) {
  const uint64_t end = uint64_t{8} + little_endian(&bytes[4], 4);
  PhotoChunks found{.is_cut_short = end > bytes.size()};
  for (uint64_t at = 12; at + 8 <= end && !found.is_cut_short;) {
    const uint64_t size = little_endian(&bytes[at + 4], 4);
    const std::string_view name = bytes.substr(at, 4);
    if (name == "EXIF") found.exif = bytes.substr(at + 8, size);
    found.is_animated_webp |= name == "ANIM";
    at += 8 + size + size % 2;
  }
  return found;
}

/// The decoder follows the boxes that turn and mirror the picture. Some converters write only EXIF.
PhotoChunks read_heif(std::string_view bytes) {
  const uint64_t start = big_endian(bytes.data(), 4);
  if (start + 8 > bytes.size() || bytes.substr(start + 4, 4) != "meta") return {};
  const std::string_view meta = bytes.substr(start, big_endian(&bytes[start], 4));
  const auto has = [&](std::string_view name) { return meta.find(name) != std::string_view::npos; };
  if (has("irot") || has("imir") || !has("Exif")) return {};
  const size_t exif = std::min(bytes.find("MM\0*\0\0\0\x08"sv), bytes.find("II*\0\x08\0\0\0"sv));
  return {.exif = exif == std::string_view::npos ? "" : bytes.substr(exif, kLongestExif)};
}

}  // namespace

PhotoChunks read_photo_chunks(std::string_view media_type, std::string_view bytes) {
  constexpr size_t kShortestPhoto = 14;
  if (bytes.size() < kShortestPhoto) return {.is_cut_short = true};
  PhotoChunks found;
  if (media_type == "image/jpeg") found = read_jpeg(bytes);
  if (media_type == "image/png") found = read_png(bytes);
  if (media_type == "image/webp") found = read_webp(bytes);
  if (media_type == "image/heif" || media_type == "image/avif") found = read_heif(bytes);
  if (media_type == "image/bmp") found.is_cut_short = little_endian(&bytes[2], 4) > bytes.size();
  // Some programs copy the prefix that it has in a JPEG file.
  if (constexpr auto kPrefix = "Exif\0\0"sv; found.exif.starts_with(kPrefix))
    found.exif.remove_prefix(kPrefix.size());
  return found;
}

}  // namespace sinew::tools
