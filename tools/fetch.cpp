#include <iomanip>
#include <iostream>

#include "core/base/error.h"
#include "tools/commands.h"
#include "tools/fetch/curl.h"
#include "tools/fetch/fetcher.h"

namespace sinew::tools {
namespace {

void list(const Catalog& catalog) {
  for (const CatalogEntry& entry : catalog) {
    std::cout << std::left << std::setw(23) << entry.name << ' ' << std::setw(13) << entry.licence << ' '
              << std::setw(9) << (is_installed(entry) ? "at hand" : "-") << entry.about << '\n';
  }
}

}  // namespace

int fetch_command(CommandLine& line) {
  bool only_list = false;
  line.flag("list", only_list, "List the catalog, as when no name is given");
  const std::vector<std::string> names = line.parse(0, SIZE_MAX);
  if (only_list || names.empty()) {
    list(load_catalog());
    return 0;
  }

  Fetcher fetcher(download_with_curl, [](const std::string& news) { std::cerr << news << '\n'; });
  for (const std::string& name : names) fetcher.check(name);
  for (const std::string& name : names) std::cout << join(fetcher.fetch(name), "\n") << std::endl;
  return 0;
}

}  // namespace sinew::tools
