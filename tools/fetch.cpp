#include <iomanip>
#include <iostream>

#include "core/base/error.h"
#include "tools/commands.h"
#include "tools/fetch/fetcher.h"

namespace sinew::tools {
namespace {

bool is_at_hand(const CatalogEntry& entry) {
  return std::all_of(entry.files.begin(), entry.files.end(),
                     [](const CatalogFile& file) { return find_model_file(file.name).has_value(); });
}

void list(const Catalog& catalog) {
  for (const CatalogEntry& entry : catalog) {
    std::cout << std::left << std::setw(23) << entry.name << ' ' << std::setw(13) << entry.licence << ' '
              << std::setw(9) << (is_at_hand(entry) ? "at hand" : "-") << entry.about << '\n';
  }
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
    if (!find_entry(catalog, name)) fail("the catalog has no '", name, "'. It has: ", entry_names(catalog));
  }
  Fetcher fetcher;
  for (const std::string& name : names) {
    const CatalogEntry& entry = *find_entry(catalog, name);
    for (const CatalogFile& file : entry.files) std::cout << fetcher.fetch(file) << std::endl;
    std::cerr << name << " is ready (licence: " << entry.licence << ")\n";
  }
  return 0;
}

}  // namespace sinew::tools
