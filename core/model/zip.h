#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/model/reading/file_bytes.h"

namespace sinew {

/// Its views point into the archive.
struct ZipEntry {
  std::string_view name;
  /// Once unpacked.
  size_t size = 0;
  uint32_t checksum = 0;
  int method = 0;
  bool is_encrypted = false;
  std::string_view data;
};

/// Judges by a file's first bytes.
bool is_zip(std::string_view start);
std::vector<ZipEntry> zip_entries(std::string_view archive);
/// Throws unless the checksum is right. The caller limits `entry.size`.
FileBytes extract(const ZipEntry& entry);

}  // namespace sinew
