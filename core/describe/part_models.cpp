#include "core/describe/part_models.h"

#include <glib.h>

#include <algorithm>
#include <map>
#include <optional>

#include "core/describe/catalog.h"
#include "core/describe/not_fetched.h"
#include "core/model/load.h"

namespace sinew {
namespace {

using Paths = std::vector<std::string>;
using ModelsByKind = std::map<PartKind, PartModels>;

/// Tells the files apart by what they are. Those that are no part's models are passed over.
ModelsByKind sorted_by_kind(const Paths& paths) {
  ModelsByKind found;
  for (const std::string& path : paths) {
    const auto description = describe_part(*load_model(path));
    if (!description) continue;
    const auto [kind, step] = description->recipe->part.value();
    PartModels& models = found[kind];
    models.kind = kind;
    if (step == PartStep::Finder) models.finder = path;
    if (step == PartStep::Refiner) models.refiner = path;
    if (step != PartStep::Landmarks) continue;
    models.landmarks = path;
    models.skeleton = description->skeleton;
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.landmarks.empty(); });
  return found;
}

/// Empty unless `name` is a file.
Paths models_in_file(const std::string& name) {
  std::optional<std::string> path;
  if (g_file_test(name.c_str(), G_FILE_TEST_IS_REGULAR)) path = name;
  if (!path && !name.empty() && name.find('/') == std::string::npos) path = find_model_file(name);
  if (!path) return {};
  const Paths bundled = bundled_models(*path);
  return bundled.empty() ? Paths{*path} : bundled;
}

Paths files_of(const CatalogEntry& entry) {
  Paths paths;
  for (const CatalogFile& file : entry.files) {
    const auto path = find_model_file(file.name);
    if (!path) {
      fail_to_find(entry.name, "the models for parts=", entry.name, " have not been fetched (", file.name,
                   " is neither in SINEW_MODEL_PATH nor in the cache). Run:");
    }
    paths.push_back(*path);
  }
  return paths;
}

ModelsByKind models_named(const std::string& name, const ModelsByKind& with_the_body,
                          const Catalog& catalog) {
  for (const auto& [kind, models] : with_the_body) {
    if (name == name_of(kind)) return {{kind, models}};
  }
  const CatalogEntry* entry = find_entry(catalog, name);
  const Paths paths = entry ? files_of(*entry) : models_in_file(name);
  if (paths.empty()) {
    const bool is_path = name.find_first_of("/.") != std::string::npos;
    fail(is_path ? ErrorKind::NotFound : ErrorKind::Settings, "the part '", name,
         "' is neither a file nor one of the catalog's: ", entry_names(catalog));
  }
  ModelsByKind found = sorted_by_kind(paths);
  if (found.empty()) {
    fail(ErrorKind::Model, name, " holds no model of a hand's 21 landmarks, or of a face's 468 or 478. ",
         "The catalog has: ", entry_names(catalog));
  }
  return found;
}

/// Takes what a bundle or a lone file lacks from the catalog, which must be installed only if there would
/// otherwise be no refiner.
void complete(PartModels& models, const Catalog& catalog) {
  const CatalogEntry* usual = find_entry(catalog, name_of(models.kind));
  if (models.finder.empty() && usual && (models.refiner.empty() || is_installed(*usual))) {
    const PartModels spare = sorted_by_kind(files_of(*usual))[models.kind];
    models.finder = spare.finder;
    if (models.refiner.empty()) models.refiner = spare.refiner;
  }
  if (models.refiner.empty()) models.refiner = models.finder;
  if (models.refiner.empty())
    fail(ErrorKind::NotFound, models.landmarks, " needs a finder, and the catalog has none for it");
  models.names = models.kind == PartKind::Hands ? Paths{"left_hand", "right_hand"} : Paths{"face"};
}

}  // namespace

std::vector<PartModels> find_parts(const std::vector<std::string>& parts, const std::string& model) {
  if (parts.empty()) return {};
  Catalog catalog = load_catalog();
  std::erase_if(catalog, [](const CatalogEntry& entry) { return !entry.is_part; });
  // A lone file is the body's own model, and not worth loading to find that out.
  const Paths bundled = models_in_file(model);
  const ModelsByKind with_the_body = bundled.size() > 1 ? sorted_by_kind(bundled) : ModelsByKind();

  ModelsByKind chosen;
  for (const std::string& name : parts) {
    for (const auto& [kind, models] : models_named(name, with_the_body, catalog)) {
      const PartModels& first = chosen.try_emplace(kind, models).first->second;
      if (first.landmarks == models.landmarks) continue;
      fail(ErrorKind::Settings, "parts names two models for the ", name_of(kind), ": ", first.landmarks,
           " and ", models.landmarks);
    }
  }
  std::vector<PartModels> found;
  for (const auto& [kind, models] : chosen) complete(found.emplace_back(models), catalog);
  return found;
}

const char* name_of(PartKind kind) { return kind == PartKind::Hands ? "hands" : "face"; }

}  // namespace sinew
