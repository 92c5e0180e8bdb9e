#include "core/model/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <limits>

namespace sinew {
namespace {

constexpr std::string_view kEntryMark = "PK\3\4";
constexpr std::string_view kDirectoryMark = "PK\1\2";
constexpr std::string_view kEndMark = "PK\5\6";
constexpr std::string_view kWideEndMark = "PK\6\6";
constexpr size_t kEntryHeaderSize = 30;
constexpr size_t kDirectoryHeaderSize = 46;
/// With the longest comment.
constexpr size_t kLongestEnd = 22 + 0xffff;
/// ZIP64's record, and the locator that follows it.
constexpr size_t kWideEndSize = 56 + 20;
constexpr size_t kWideFieldsTag = 1;
constexpr size_t kSeeWideField = 0xffffffff;
constexpr int kStored = 0;
constexpr int kDeflated = 8;
/// Deflate's best is 258 bytes from two bits.
constexpr size_t kMostInflation = 1032;

void require(bool condition) {
  if (!condition) fail("the zip archive is truncated or damaged: download it again");
}

std::string_view part(std::string_view bytes, size_t offset, size_t size) {
  require(offset <= bytes.size() && size <= bytes.size() - offset);
  return bytes.substr(offset, size);
}

size_t number(std::string_view bytes, size_t offset, size_t size) {
  size_t value = 0;
  const std::string_view digits = part(bytes, offset, size);
  for (size_t i = size; i-- > 0;) value = value << 8 | static_cast<uint8_t>(digits[i]);
  return value;
}

struct Directory {
  std::string_view records;
  /// What the records' offsets count from. MediaPipe puts a few bytes of padding before it.
  std::string_view body;
};

Directory directory_of(std::string_view archive) {
  const size_t earliest = archive.size() - std::min(archive.size(), kLongestEnd);
  size_t end = archive.substr(earliest).rfind(kEndMark);
  require(end != std::string_view::npos);
  end += earliest;
  size_t size = number(archive, end + 12, 4);
  size_t offset = number(archive, end + 16, 4);
  if (end >= kWideEndSize && archive.substr(end - kWideEndSize).starts_with(kWideEndMark)) {
    end -= kWideEndSize;
    size = number(archive, end + 40, 8);
    offset = number(archive, end + 48, 8);
  }
  require(size <= end && offset <= end - size);
  return {archive.substr(end - size, size), archive.substr(end - size - offset)};
}

/// ZIP64's numbers among an entry's extra fields, or nothing.
std::string_view wide_fields(std::string_view extras) {
  while (extras.size() >= 4) {
    const std::string_view field = extras.substr(4, number(extras, 2, 2));
    if (number(extras, 0, 2) == kWideFieldsTag) return field;
    extras.remove_prefix(4 + field.size());
  }
  return {};
}

ZipEntry entry_of(std::string_view record, std::string_view body) {
  const size_t name_size = number(record, 28, 2);
  std::string_view wide = wide_fields(part(record, kDirectoryHeaderSize + name_size, number(record, 30, 2)));
  const auto next_number = [&](size_t place) {
    size_t value = number(record, place, 4);
    if (value != kSeeWideField) return value;
    value = number(wide, 0, 8);
    wide.remove_prefix(8);
    return value;
  };
  const size_t size = next_number(24);
  const size_t packed_size = next_number(20);
  const size_t offset = next_number(42);

  const std::string_view header = part(body, offset, kEntryHeaderSize);
  require(header.starts_with(kEntryMark));
  const size_t start = offset + kEntryHeaderSize + number(header, 26, 2) + number(header, 28, 2);
  return {.name = part(record, kDirectoryHeaderSize, name_size),
          .size = size,
          .checksum = static_cast<uint32_t>(number(record, 16, 4)),
          .method = static_cast<int>(number(record, 10, 2)),
          .is_encrypted = (number(record, 8, 2) & 1) != 0,
          .data = part(body, start, packed_size)};
}

FileBytes inflated(const ZipEntry& entry) {
  require(entry.size / kMostInflation <= entry.data.size() &&
          std::max(entry.size, entry.data.size()) <= std::numeric_limits<uInt>::max());
  FileBytes file = FileBytes::zeros(entry.size);
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(entry.data.data()),
                  .avail_in = static_cast<uInt>(entry.data.size()),
                  .next_out = reinterpret_cast<Bytef*>(file.data()),
                  .avail_out = static_cast<uInt>(file.size)};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) fail("out of memory while unpacking ", entry.name);
  const bool complete = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
  inflateEnd(&stream);
  require(complete);
  return file;
}

}  // namespace

bool is_zip(std::string_view start) { return start.substr(0, 8).find(kEntryMark) != std::string_view::npos; }

std::vector<ZipEntry> zip_entries(std::string_view archive) {
  auto [records, body] = directory_of(archive);
  std::vector<ZipEntry> entries;
  while (!records.empty()) {
    require(records.starts_with(kDirectoryMark));
    const size_t size =
        kDirectoryHeaderSize + number(records, 28, 2) + number(records, 30, 2) + number(records, 32, 2);
    entries.push_back(entry_of(part(records, 0, size), body));
    records.remove_prefix(size);
  }
  return entries;
}

FileBytes extract(const ZipEntry& entry) {
  if (entry.is_encrypted) fail(entry.name, " is encrypted: unzip it first");
  if (entry.method != kStored && entry.method != kDeflated)
    fail(entry.name, " is packed with zip method ", entry.method, ", which is not supported: unzip it first");
  FileBytes file = entry.method == kStored ? FileBytes::copy_of(entry.data) : inflated(entry);
  require(file.size == entry.size &&
          crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), file.size) == entry.checksum);
  return file;
}

}  // namespace sinew
