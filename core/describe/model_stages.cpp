#include "core/describe/model_stages.h"

#include <glib.h>

#include "core/base/error.h"
#include "core/describe/catalog.h"
#include "core/describe/description.h"
#include "core/model/load.h"

namespace sinew {
namespace {

constexpr const char* kBlazePoseFamily = "blazepose";
/// As MediaPipe names it on its own, and as it names it inside a bundle.
constexpr std::array kBlazePoseDetectors{"pose_detection.tflite", "pose_detector.tflite"};

bool is_file(const std::string& path) { return g_file_test(path.c_str(), G_FILE_TEST_IS_REGULAR); }

std::string trimmed(std::string text) { return g_strstrip(text.data()); }

std::optional<std::string> find_file(const std::string& name) {
  if (is_file(name)) return name;
  return name.find('/') == std::string::npos ? find_model_file(name) : std::nullopt;
}

std::string path_of(const CatalogEntry& entry, const CatalogFile& file) {
  if (const auto path = find_model_file(file.name)) return *path;
  fail("the model ", entry.name, " has not been fetched (", file.name,
       " is neither in SINEW_MODEL_PATH nor in the cache). Run: sinew fetch ", entry.name);
}

ModelStages from_catalog(const CatalogEntry& entry, Regions regions) {
  ModelStages stages{.poses = path_of(entry, entry.files.back())};
  if (entry.files.size() > 1 && regions == Regions::FromOwnDetector)
    stages.detector = path_of(entry, entry.files.front());
  return stages;
}

/// Tells the stages apart by what they are, whatever their order.
ModelStages sorted_by_role(const std::string& model, const std::vector<std::string>& paths) {
  const auto refuse = [&] {
    fail(model, " is not one person detector and one model that finds a pose in each of its regions");
  };
  if (paths.size() != 2) refuse();
  ModelStages stages;
  for (const std::string& path : paths) {
    const auto description = describe(*load_model(path));
    if (description->role == Role::None) fail(description->why_not_pose);
    if (description->role == Role::Detector) stages.detector = path;
    if (description->role == Role::TopDown) stages.poses = path;
  }
  if (stages.detector.empty() || stages.poses.empty()) refuse();
  return stages;
}

ModelStages from_list(const std::string& model) {
  std::vector<std::string> paths;
  g_auto(GStrv) names = g_strsplit(model.c_str(), ",", -1);
  for (char** item = names; *item; ++item) {
    const std::string name = trimmed(*item);
    paths.push_back(find_file(name).value_or(name));
  }
  return sorted_by_role(model, paths);
}

std::string blazepose_detector_for(const std::string& landmarks) {
  g_autofree char* folder = g_path_get_dirname(landmarks.c_str());
  for (const char* name : kBlazePoseDetectors) {
    if (std::string beside = concat(folder, "/", name); is_file(beside)) return beside;
  }
  if (const auto fetched = find_model_file(kBlazePoseDetectors.front())) return *fetched;
  fail(landmarks, " needs BlazePose's detector. Put ", kBlazePoseDetectors.front(),
       " beside it, or run: sinew fetch ", kDefaultModel);
}

ModelStages from_file(const std::string& path, Regions regions) {
  if (const auto bundled = bundled_models(path); !bundled.empty()) return sorted_by_role(path, bundled);
  const auto description = describe(*load_model(path));
  if (description->role == Role::None) fail(description->why_not_pose);
  if (description->role == Role::Detector)
    fail(path, " only finds people. Name its second stage too: ", path, ",LANDMARK_MODEL");
  const bool needs_detector =
      description->family.starts_with(kBlazePoseFamily) && regions == Regions::FromOwnDetector;
  return {needs_detector ? blazepose_detector_for(path) : "", path};
}

ModelStages from_any(const std::string& model, Regions regions) {
  if (const auto path = find_file(model)) return from_file(*path, regions);
  Catalog catalog = load_catalog();
  std::erase_if(catalog, [](const CatalogEntry& entry) { return !entry.is_model; });
  if (const CatalogEntry* entry = find_entry(catalog, model)) return from_catalog(*entry, regions);
  if (model.find(',') != std::string::npos) return from_list(model);
  fail("the model '", model, "' is neither a file nor one of the catalog's: ", entry_names(catalog));
}

}  // namespace

ModelStages find_stages(const std::string& model, Regions regions) {
  ModelStages stages = from_any(model, regions);
  if (regions == Regions::FromUpstream) stages.detector.clear();
  return stages;
}

}  // namespace sinew
