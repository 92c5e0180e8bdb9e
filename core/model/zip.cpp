#include "core/model/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <string_view>

#include "core/base/error.h"

namespace sinew {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::string_view kEntryMark = "PK\3\4";
constexpr std::string_view kDirectoryMark = "PK\1\2";
constexpr std::string_view kEndMark = "PK\5\6";
constexpr size_t kEntryHeaderSize = 30;
constexpr size_t kDirectoryHeaderSize = 46;
constexpr int kStored = 0;
constexpr int kDeflated = 8;

void require(bool condition) {
  if (!condition) fail("the zip archive is truncated or damaged: download it again");
}

std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

Bytes part(Bytes bytes, size_t offset, size_t size) {
  require(offset <= bytes.size() && size <= bytes.size() - offset);
  return bytes.subspan(offset, size);
}

size_t number(Bytes bytes, size_t offset, size_t size) {
  size_t value = 0;
  const Bytes digits = part(bytes, offset, size);
  for (size_t i = size; i-- > 0;) value = value << 8 | std::to_integer<size_t>(digits[i]);
  return value;
}

Bytes data_of(Bytes archive, size_t offset, size_t size) {
  const Bytes header = part(archive, offset, kEntryHeaderSize);
  require(as_text(header).starts_with(kEntryMark));
  return part(archive, offset + kEntryHeaderSize + number(header, 26, 2) + number(header, 28, 2), size);
}

void inflate_entry(const ZipEntry& entry, std::byte* destination) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(entry.data.data()),
                  .avail_in = static_cast<uInt>(entry.data.size()),
                  .next_out = reinterpret_cast<Bytef*>(destination),
                  .avail_out = static_cast<uInt>(entry.size)};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) fail("out of memory while unpacking ", entry.name);
  const bool complete = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
  inflateEnd(&stream);
  require(complete);
}

}  // namespace

bool is_zip(Bytes bytes) { return as_text(bytes).substr(0, 8).find(kEntryMark) != std::string_view::npos; }

std::vector<ZipEntry> zip_entries(Bytes archive) {
  const size_t end = as_text(archive).rfind(kEndMark);
  require(end != std::string_view::npos);
  const size_t directory_size = number(archive, end + 12, 4);
  const size_t stated_offset = number(archive, end + 16, 4);
  require(directory_size <= end && stated_offset <= end - directory_size);
  const size_t padding = end - directory_size - stated_offset;

  std::vector<ZipEntry> entries;
  Bytes rest = archive.subspan(end - directory_size, directory_size);
  while (!rest.empty()) {
    require(as_text(rest).starts_with(kDirectoryMark));
    const size_t name_size = number(rest, 28, 2);
    entries.push_back({.name = std::string(as_text(part(rest, kDirectoryHeaderSize, name_size))),
                       .size = number(rest, 24, 4),
                       .checksum = static_cast<uint32_t>(number(rest, 16, 4)),
                       .method = static_cast<int>(number(rest, 10, 2)),
                       .data = data_of(archive, padding + number(rest, 42, 4), number(rest, 20, 4))});
    const size_t record = kDirectoryHeaderSize + name_size + number(rest, 30, 2) + number(rest, 32, 2);
    rest = rest.subspan(part(rest, 0, record).size());
  }
  return entries;
}

void extract(const ZipEntry& entry, std::byte* destination) {
  if (entry.method == kDeflated) {
    inflate_entry(entry, destination);
  } else if (entry.method == kStored) {
    require(entry.data.size() == entry.size);
    std::copy(entry.data.begin(), entry.data.end(), destination);
  } else {
    fail(entry.name, " is packed with zip method ", entry.method, ", which is not supported: unzip it first");
  }
  require(crc32_z(0, reinterpret_cast<const Bytef*>(destination), entry.size) == entry.checksum);
}

}  // namespace sinew
