#pragma once

#include <map>
#include <string>

#include "core/describe/catalog.h"

namespace sinew::tools {

/// Puts catalog files in the user's cache. A package that holds several is downloaded once.
class Fetcher {
 public:
  /// The path of the file: one that is already at hand, or else a verified download from the first source
  /// that works. If none does, a NotFound error lists each with its failure.
  std::string fetch(const CatalogFile& file);

 private:
  std::string content_from(const Source& source, const std::string& title);

  std::map<std::string, std::string> archives_;
};

}  // namespace sinew::tools
