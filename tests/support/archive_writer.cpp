#include "tests/support/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>

#include "core/base/error.h"
#include "core/base/file.h"

namespace sinew::test {

void write_archive(const std::string& path, ArchiveKind kind,
                   const std::map<std::string, std::string>& members) {
  write_file_atomically(path, "");
  archive* writer = archive_write_new();
  archive_write_set_format_filter_by_ext(writer, kind == ArchiveKind::GzippedTar ? ".tgz" : ".zip");
  if (kind == ArchiveKind::StoredZip) archive_write_zip_set_compression_store(writer);
  if (archive_write_open_filename(writer, path.c_str()) != ARCHIVE_OK) fail("cannot write ", path);
  for (const auto& [name, content] : members) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
}

}  // namespace sinew::test
