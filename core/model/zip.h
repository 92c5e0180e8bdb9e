#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sinew {

struct ZipEntry {
  std::string name;
  size_t size = 0;
  uint32_t checksum = 0;
  int method = 0;
  /// As stored, within the archive.
  std::span<const std::byte> data;
};

/// MediaPipe puts a few bytes of padding before its archives.
bool is_zip(std::span<const std::byte> bytes);
std::vector<ZipEntry> zip_entries(std::span<const std::byte> archive);
/// Writes `entry.size` bytes, and throws unless their checksum is right.
void extract(const ZipEntry& entry, std::byte* destination);

}  // namespace sinew
