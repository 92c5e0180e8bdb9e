#include "core/describe/model_stages.h"

#include <glib.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/describe/catalog.h"
#include "core/describe/family.h"
#include "core/describe/not_fetched.h"
#include "core/model/load.h"

namespace sinew {
namespace {

using Paths = std::vector<std::string>;

/// As MediaPipe names it on its own, and as it names it inside a bundle.
constexpr std::array kBlazePoseDetectors{"pose_detection.tflite", "pose_detector.tflite"};

bool is_file(const std::string& path) { return g_file_test(path.c_str(), G_FILE_TEST_IS_REGULAR); }

std::optional<std::string> find_file(const std::string& name) {
  if (is_file(name)) return name;
  return name.find('/') == std::string::npos ? find_model_file(name) : std::nullopt;
}

Catalog catalog_of_models() {
  Catalog catalog = load_catalog();
  std::erase_if(catalog, [](const CatalogEntry& entry) { return !entry.is_model || entry.is_part; });
  return catalog;
}

[[noreturn]] void reject_name(const std::string& name, const Catalog& catalog) {
  const Catalog whole = load_catalog();
  if (const CatalogEntry* entry = find_entry(whole, name); entry && entry->is_part)
    fail(ErrorKind::Settings, name, " is a part, not a model of whole people. Ask for it with parts=", name);
  fail(ErrorKind::NotFound, "the model '", name,
       "' is neither a file nor one of the catalog's: ", entry_names(catalog));
}

std::string path_of(const CatalogEntry& entry, const CatalogFile& file) {
  if (const auto path = find_model_file(file.name)) return *path;
  fail_to_find(entry.name, "the model ", entry.name, " has not been fetched (", file.name,
               " is neither in SINEW_MODEL_PATH nor in the cache). Run:");
}

const CatalogEntry& best_installed(const Catalog& catalog, StageNeeds needs) {
  std::vector<const CatalogEntry*> entries = auto_entries(catalog);
  if (needs.masks) std::erase_if(entries, [](const CatalogEntry* entry) { return !entry->masks; });
  for (const CatalogEntry* entry : entries) {
    if (needs.finder ? is_installed(*entry) : find_model_file(entry->files.back().name).has_value())
      return *entry;
  }
  if (needs.masks && !entries.empty())
    fail_to_find(entries.front()->name, "no model that gives masks has been fetched. Run:");
  fail_to_find(kAutoModel, "no model is named, and the default has not been fetched. Run:");
}

std::shared_ptr<const ModelDescription> describe_pose_model(const std::string& path) {
  auto description = describe(*load_model(path));
  if (description->role == Role::None) fail(ErrorKind::Model, description->why_not_pose);
  return description;
}

bool takes_crops(const ModelDescription& model) {
  return model.role == Role::TopDown || model.role == Role::Follower;
}

/// Tells the stages apart by what they are, whatever their order.
Paths finder_first(const std::string& model, const Paths& paths) {
  if (paths.size() == 2) {
    const auto first = describe_pose_model(paths[0]);
    const auto second = describe_pose_model(paths[1]);
    if (first->role != Role::TopDown && takes_crops(*second)) return paths;
    if (second->role != Role::TopDown && takes_crops(*first)) return {paths[1], paths[0]};
  }
  fail(ErrorKind::Model, model,
       " is not one person detector and one model that finds a pose in each of its regions");
}

/// The body's two stages. A holistic bundle also holds models of hands and faces.
Paths from_bundle(const std::string& path, Paths bundled) {
  if (bundled.size() > 2)
    std::erase_if(bundled,
                  [](const std::string& each) { return describe(*load_model(each))->role == Role::None; });
  if (bundled.empty())
    fail(ErrorKind::Model, path,
         " holds no model of whole people. If it is for hands or faces, name it in parts");
  return finder_first(path, bundled);
}

/// The first or the last stage of what one item of `FINDER,LANDMARKS` names.
std::string stage_of(const std::string& name, bool first, const Catalog& catalog) {
  if (const auto path = find_file(name)) {
    const Paths bundled = bundled_models(*path);
    return bundled.empty() ? *path : from_bundle(*path, bundled)[first ? 0 : 1];
  }
  const CatalogEntry* entry = find_entry(catalog, name);
  return entry ? path_of(*entry, first ? entry->files.front() : entry->files.back()) : find_model(name);
}

Paths from_list(const std::string& model, const Catalog& catalog) {
  Paths paths;
  g_auto(GStrv) names = g_strsplit(model.c_str(), ",", -1);
  for (char** name = names; *name; ++name)
    paths.push_back(stage_of(g_strstrip(*name), name == names, catalog));
  return finder_first(model, paths);
}

std::string blazepose_detector_for(const std::string& landmarks) {
  g_autofree char* folder = g_path_get_dirname(landmarks.c_str());
  for (const char* name : kBlazePoseDetectors) {
    if (std::string beside = concat(folder, "/", name); is_file(beside)) return beside;
  }
  if (const auto fetched = find_model_file(kBlazePoseDetectors.front())) return *fetched;
  fail_to_find("blazepose-detector", landmarks, " needs BlazePose's detector. Put ",
               kBlazePoseDetectors.front(), " beside it, or run:");
}

Paths from_file(const std::string& model, const std::string& path, StageNeeds needs) {
  if (const Paths bundled = bundled_models(path); !bundled.empty()) return from_bundle(path, bundled);
  const auto description = describe_pose_model(path);
  if (description->role == Role::Detector) {
    fail(ErrorKind::Model, model, " only finds people. Name a landmark model after it, as in ", model,
         ",rtmpose-s");
  }
  if (needs.finder && description->recipe->decoder == Decoder::BlazePose)
    return {blazepose_detector_for(path), path};
  return {path};
}

Paths from_catalog(const CatalogEntry& entry, StageNeeds needs) {
  const std::string last = path_of(entry, entry.files.back());
  if (entry.files.size() == 1) return from_file(entry.name, last, needs);
  return needs.finder ? Paths{path_of(entry, entry.files.front()), last} : Paths{last};
}

Paths from_name(const std::string& model, StageNeeds needs) {
  if (const auto path = find_file(model)) return from_file(model, *path, needs);
  const Catalog catalog = catalog_of_models();
  if (const CatalogEntry* entry = find_entry(catalog, model)) return from_catalog(*entry, needs);
  if (model.find(',') != std::string::npos) return from_list(model, catalog);
  reject_name(model, catalog);
}

}  // namespace

ModelStages find_stages(const std::string& model, StageNeeds needs) {
  if (model.empty() || model == kAutoModel) {
    const Catalog catalog = catalog_of_models();
    const CatalogEntry& entry = best_installed(catalog, needs);
    return {entry.name, from_catalog(entry, needs)};
  }
  const Paths paths = from_name(model, needs);
  return {model, needs.finder ? paths : Paths{paths.back()}};
}

std::string find_model(const std::string& name) {
  if (name == kAutoModel) return find_stages(name, {.finder = false}).paths.back();
  if (const auto path = find_file(name)) return *path;
  const Catalog catalog = catalog_of_models();
  if (const CatalogEntry* entry = find_entry(catalog, name)) return path_of(*entry, entry->files.back());
  // A path may lead into a bundle, and if it leads nowhere then `load_model` says why.
  if (name.find_first_of("/.") != std::string::npos) return name;
  reject_name(name, catalog);
}

}  // namespace sinew
