#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/describe/catalog.h"
#include "tools/fetch/download.h"

namespace sinew::tools {

/// Puts catalog files in the user's cache. A package that holds several is downloaded once.
class Fetcher {
 public:
  /// `say` tells the user what is going on, a line at a time.
  Fetcher(Downloader downloader, std::function<void(const std::string&)> say);

  /// Throws unless `name` is `auto` or in the catalog.
  void check(const std::string& name) const;
  /// The paths of an entry's files. `auto` takes the best entry that can be reached.
  std::vector<std::string> fetch(const std::string& name);

 private:
  std::vector<std::string> fetch_best();
  std::vector<std::string> fetch_entry(const CatalogEntry& entry);
  /// The path of the file: one that is already at hand, or else a verified download from the first source
  /// that works. If none does, a NotFound error lists each with its failure.
  std::string fetch_file(const CatalogFile& file);
  std::string content_from(const Source& source, const std::string& title);
  Download download(const std::string& url, Route route, const std::string& title) const;

  const Catalog catalog_ = load_catalog();
  Downloader downloader_;
  std::function<void(const std::string&)> say_;
  std::map<std::string, std::string> archives_;
};

}  // namespace sinew::tools
