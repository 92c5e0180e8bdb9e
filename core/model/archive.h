#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/model/reading/file_bytes.h"

struct archive;

namespace sinew {

/// Goes through the entries of a zip or a gzipped tar archive in memory, with libarchive.
class ArchiveReader {
 public:
  /// `bytes` must outlive the reader.
  explicit ArchiveReader(std::string_view bytes);

  /// Moves to the next entry. False after the last.
  bool next();
  const std::string& name() const { return name_; }
  /// The entry's size once unpacked, as the archive states it. Limit it before calling `unpack`.
  size_t size() const { return size_; }
  /// Throws unless the size and the checksum are right.
  FileBytes unpack();

 private:
  std::unique_ptr<archive, int (*)(archive*)> reader_;
  size_t archive_size_;
  std::string name_;
  size_t size_ = 0;
  bool is_encrypted_ = false;
};

}  // namespace sinew
