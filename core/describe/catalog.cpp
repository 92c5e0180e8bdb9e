#include "core/describe/catalog.h"

#include <glib.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/file.h"
#include "core/describe/builtin.h"

namespace sinew {
namespace {

using Json = nlohmann::json;

Package read_package(const Json& package) {
  const std::string registry = package.at("registry");
  if (registry != "pypi" && registry != "npm") fail("registry '", registry, "' is neither pypi nor npm");
  return {registry == "pypi" ? Registry::PyPi : Registry::Npm, package.at("name"), package.at("archive"),
          package.value("sha256", "")};
}

CatalogFile read_catalog_file(const Json& catalog, const std::string& name) {
  if (name.empty() || name.front() == '.' || name.find('/') != std::string::npos)
    fail("'", name, "' is not a plain file name");
  const Json& listed = catalog.at("files").at(name);
  CatalogFile file{name};
  for (const Json& given : listed.at("sources")) {
    Source& source = file.sources.emplace_back();
    source.sha256 = given.value("sha256", listed.at("sha256").get<std::string>());
    if (given.contains("url")) {
      source.url = given.at("url");
      source.member = given.value("member", "");
    } else {
      source.package = read_package(catalog.at("packages").at(given.at("package").get<std::string>()));
      source.member = given.at("member");
    }
  }
  return file;
}

Catalog parse_catalog(std::string_view text) {
  const Json json = Json::parse(text);
  Catalog catalog;
  for (const Json& given : json.at("entries")) {
    CatalogEntry entry{given.at("name"), given.value("about", ""), given.at("licence"),
                       given.value("model", true), given.value("masks", true)};
    entry.is_part = given.value("part", false);
    for (const Json& name : given.at("files")) entry.files.push_back(read_catalog_file(json, name));
    if (entry.files.empty()) fail(entry.name, " has no files");
    catalog.push_back(std::move(entry));
  }
  return catalog;
}

}  // namespace

Catalog load_catalog() {
  const char* path = g_getenv("SINEW_CATALOG");
  if (!path || !*path) return parse_catalog(kBuiltinCatalog);
  try {
    const std::vector<std::byte> bytes = read_file(path);
    return parse_catalog({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  } catch (const std::exception& error) {
    fail(ErrorKind::Settings, "SINEW_CATALOG names ", path, ", which is not a catalog: ", error.what());
  }
}

const CatalogEntry* find_entry(const Catalog& catalog, const std::string& name) {
  for (const CatalogEntry& entry : catalog) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

std::vector<const CatalogEntry*> auto_entries(const Catalog& catalog) {
  std::vector<const CatalogEntry*> entries;
  for (const char* name : {"rtmpose-s", "blazepose-full"}) {
    if (const CatalogEntry* entry = find_entry(catalog, name)) entries.push_back(entry);
  }
  return entries;
}

bool is_installed(const CatalogEntry& entry) {
  return std::all_of(entry.files.begin(), entry.files.end(),
                     [](const CatalogFile& file) { return find_model_file(file.name).has_value(); });
}

std::string entry_names(const Catalog& catalog) {
  std::vector<std::string> names;
  for (const CatalogEntry& entry : catalog) names.push_back(entry.name);
  return join(names);
}

std::string fetched_path(const std::string& file_name) { return cache_path("models/" + file_name); }

std::optional<std::string> find_model_file(const std::string& file_name) {
  std::vector<std::string> places;
  const char* search_path = g_getenv("SINEW_MODEL_PATH");
  g_auto(GStrv) folders = g_strsplit(search_path ? search_path : "", G_SEARCHPATH_SEPARATOR_S, -1);
  for (char** folder = folders; *folder; ++folder) {
    if (**folder) places.push_back(concat(*folder, "/", file_name));
  }
  places.push_back(fetched_path(file_name));
  for (const std::string& path : places) {
    if (g_file_test(path.c_str(), G_FILE_TEST_IS_REGULAR)) return path;
  }
  return std::nullopt;
}

}  // namespace sinew
