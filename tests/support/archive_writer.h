#pragma once

#include <map>
#include <string>

namespace sinew::test {

enum class ArchiveKind { Zip, StoredZip, GzippedTar };

/// `members` maps each name to its content.
void write_archive(const std::string& path, ArchiveKind kind,
                   const std::map<std::string, std::string>& members);

}  // namespace sinew::test
