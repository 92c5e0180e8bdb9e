#include <iomanip>
#include <iostream>

#include "core/base/error.h"
#include "tools/commands.h"
#include "tools/fetch/fetcher.h"

namespace sinew::tools {
namespace {

void list(const Catalog& catalog) {
  for (const CatalogEntry& entry : catalog) {
    std::cout << std::left << std::setw(23) << entry.name << ' ' << std::setw(13) << entry.licence << ' '
              << std::setw(9) << (is_installed(entry) ? "at hand" : "-") << entry.about << '\n';
  }
}

void fetch_entry(Fetcher& fetcher, const CatalogEntry& entry) {
  std::vector<std::string> paths;
  paths.reserve(entry.files.size());
  for (const CatalogFile& file : entry.files) paths.push_back(fetcher.fetch(file));
  std::cout << join(paths, "\n") << std::endl;
  std::cerr << entry.name << " is ready (licence: " << entry.licence << ")\n";
}

void fetch_best(Fetcher& fetcher, const Catalog& catalog) {
  std::vector<std::string> missed;
  for (const CatalogEntry* entry : auto_entries(catalog)) {
    try {
      fetch_entry(fetcher, *entry);
    } catch (const Error& error) {
      // A full disk is no reason to settle for a lesser model.
      if (error.kind() != ErrorKind::NotFound) throw;
      std::cerr << entry->name << " is out of reach: " << error.what() << '\n';
      missed.push_back(entry->name);
      continue;
    }
    if (!missed.empty()) {
      std::cerr << entry->name << " stands in for " << missed.front()
                << ", which is more accurate. To try for that again, run: sinew fetch auto\n";
    }
    return;
  }
  if (missed.empty()) fail("the catalog has no default model. It has: ", entry_names(catalog));
  fail("none of the default models can be fetched: ", join(missed));
}

}  // namespace

int fetch_command(CommandLine& line) {
  bool only_list = false;
  line.flag("list", only_list, "List the catalog, as when no name is given");
  const std::vector<std::string> names = line.parse(0, SIZE_MAX);
  const Catalog catalog = load_catalog();
  if (only_list || names.empty()) {
    list(catalog);
    return 0;
  }

  for (const std::string& name : names) {
    if (name != kAutoModel && !find_entry(catalog, name))
      fail("the catalog has no '", name, "'. It has: ", entry_names(catalog));
  }
  Fetcher fetcher;
  for (const std::string& name : names) {
    if (const CatalogEntry* entry = find_entry(catalog, name)) {
      fetch_entry(fetcher, *entry);
    } else {
      fetch_best(fetcher, catalog);
    }
  }
  return 0;
}

}  // namespace sinew::tools
