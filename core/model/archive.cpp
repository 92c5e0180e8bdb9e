#include "core/model/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>

#include "core/base/text.h"
#include "core/model/reading/quota.h"

namespace sinew {
namespace {

/// Deflate's best is 258 bytes from two bits. An entry that claims more is refused before it takes memory.
constexpr size_t kMostInflation = 1032;

void require_sound_archive(bool condition) {
  if (!condition) fail("the archive is truncated or damaged: download it again");
}

/// libarchive gives names in the thread's character set, and drops those that it cannot convert.
int read_header_as_utf8(archive* reader, archive_entry** entry) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  const int status = archive_read_next_header(reader, entry);
  uselocale(before);
  return status;
}

}  // namespace

ArchiveReader::ArchiveReader(std::string_view bytes)
    : reader_(archive_read_new(), archive_read_free), archive_size_(bytes.size()) {
  if (!reader_) throw std::bad_alloc();
  // Reading a zip by its directory gives each size in advance, and notices a missing end.
  archive_read_support_format_zip_seekable(reader_.get());
  archive_read_support_format_tar(reader_.get());
  archive_read_support_filter_gzip(reader_.get());
  require_sound_archive(archive_read_open_memory(reader_.get(), bytes.data(), bytes.size()) == ARCHIVE_OK);
}

bool ArchiveReader::next() {
  archive_entry* entry = nullptr;
  const int status = read_header_as_utf8(reader_.get(), &entry);
  if (status == ARCHIVE_EOF) return false;
  require_sound_archive(status == ARCHIVE_OK || status == ARCHIVE_WARN);
  const char* name = archive_entry_pathname(entry);
  name_ = name ? name : "";
  size_ = archive_entry_size(entry);
  is_encrypted_ = archive_entry_is_encrypted(entry) != 0;
  return true;
}

FileBytes ArchiveReader::unpack() {
  if (is_encrypted_) fail(shortened(name_), " is encrypted: unzip it first");
  require_sound_archive(size_ / kMostInflation <= archive_size_);
  FileBytes file = FileBytes::zeros(size_);
  // The checksum is compared only when the end is met, so one more byte is asked for.
  char beyond = 0;
  if (archive_read_data(reader_.get(), file.data(), size_) != static_cast<la_ssize_t>(size_) ||
      archive_read_data(reader_.get(), &beyond, 1) != 0) {
    const char* reason = archive_error_string(reader_.get());
    fail(shortened(name_), " is truncated or damaged (", trim(reason ? reason : "its size is wrong"),
         "): download it again");
  }
  return file;
}

}  // namespace sinew
