#include "tools/pose/model.h"

#include <glib.h>

#include <algorithm>
#include <iostream>
#include <optional>
#include <set>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/describe/catalog.h"
#include "core/describe/description.h"
#include "core/describe/model_stages.h"
#include "core/describe/part_models.h"
#include "core/describe/skeletons.h"
#include "core/model/load.h"
#include "core/motion/angles.h"
#include "core/motion/formats/rig.h"
#include "tools/terminal/public_name.h"

namespace sinew::tools {
namespace {

bool is_auto(const std::string& model) { return model.empty() || model == kAutoModel; }

bool needs_rig(const PoseOptions& options) {
  return !options.vmc.empty() || (options.writes_clips() && options.format == PoseFormat::Bvh);
}

std::shared_ptr<const ModelDescription> describe_last(const ModelStages& stages) {
  return describe(*load_model(stages.paths.back()));
}

/// The best installed entry that gives world coordinates.
std::optional<std::string> model_with_depth() {
  const Catalog catalog = load_catalog();
  for (const CatalogEntry* entry : auto_entries(catalog)) {
    if (is_installed(*entry) && describe_last(find_stages(entry->name))->skeleton->is_3d) return entry->name;
  }
  return std::nullopt;
}

std::vector<std::string> items_of(const Properties& properties, const std::string& name) {
  const auto list = properties.find(name);
  if (list == properties.end()) return {};
  std::vector<std::string> items;
  g_auto(GStrv) texts = g_strsplit(list->second.c_str(), ",", -1);
  for (char** text = texts; *text; ++text) {
    if (*g_strstrip(*text)) items.emplace_back(*text);
  }
  return items;
}

PoseLayout settle_model(PoseOptions& options) {
  std::string& model = options.detector["model"];
  const bool wants_masks = options.overlay.contains("draw-mask");
  const bool wants_depth = is_auto(model) && (options.writes_clips() || needs_rig(options));
  const std::optional<std::string> with_depth = wants_depth ? model_with_depth() : std::nullopt;
  if (wants_depth && !with_depth && needs_rig(options))
    fail(ErrorKind::NotFound, "no model that gives depth has been fetched. Run: sinew fetch blazepose-full");

  const ModelStages stages = find_stages(with_depth.value_or(model), {.masks = wants_masks});
  const auto description = describe_last(stages);
  if (wants_masks && description->mask_tensors.empty())
    fail(ErrorKind::Settings, stages.name, " gives no masks; leave out --masks, or take blazepose-full");
  PoseLayout layout{description->skeleton};
  for (const PartModels& kind : find_parts(items_of(options.detector, "parts"), stages.name)) {
    for (const std::string& name : kind.names) layout.parts.push_back({name, kind.skeleton});
  }
  if (is_auto(model)) {
    model = stages.name;
    std::cerr << "model: " << model << '\n';
  }
  return layout;
}

/// A pose file has only its skeleton's name. For one that is not built in, the model has the joints' names.
void name_saved_joints(PoseOptions& options) {
  const std::string& model = options.detector["model"];
  std::shared_ptr<const Skeleton> named;
  std::set<std::string> told;
  for (Input& input : options.inputs) {
    std::shared_ptr<const Skeleton>& saved = input.layout.skeleton;
    if (!saved) continue;
    if (const auto known = find_skeleton(saved->name); known && known->joints == saved->joints) continue;
    if (!named && !is_auto(model)) named = describe_last(find_stages(model, {.finder = false}))->skeleton;
    if (named && named->name == saved->name &&
        (saved->joints.empty() || saved->joints.size() == named->joints.size())) {
      saved = named;
    } else if (told.insert(saved->name).second) {
      input.say(concat(
          "the skeleton ", printable(saved->name),
          " is not built in, so its joints are numbered; --model with the model that found them names them"));
    }
  }
}

}  // namespace

void choose_model(PoseOptions& options) {
  for (const char* option : {"model", "parts"}) {
    for (const std::string& name : items_of(options.detector, option)) {
      if (name.find("://") != std::string::npos)
        fail(ErrorKind::Settings, "--", option, " takes no URL; download ",
             public_name(options.detector[option]), " and name the file");
    }
  }
  name_saved_joints(options);
  if (!options.needs_inference()) return;
  const PoseLayout layout = settle_model(options);
  for (Input& input : options.inputs) {
    if (!input.saved) input.layout = layout;
  }
}

void check_inputs_suit_outputs(const PoseOptions& options) {
  std::set<const Skeleton*> checked{nullptr};
  for (const Input& input : options.inputs) {
    const Skeleton* skeleton = input.layout.skeleton.get();
    if (!checked.insert(skeleton).second) continue;
    options.rules.check(*skeleton);
    const std::vector<std::string> angles = angle_names(*skeleton);
    for (const std::string& name : items_of(options.overlay, "angles")) {
      if (std::ranges::count(angles, name) == 0)
        fail(ErrorKind::Settings, "--draw-angles has '", name, "'; give some of ", join(angles));
    }
    if (needs_rig(options)) Rig::check(*skeleton);
    if (options.format == PoseFormat::OpenPose && !has_trunk(*skeleton))
      fail(ErrorKind::Settings, "OpenPose's joints are a person's, and the skeleton ",
           printable(skeleton->name), " has no shoulders and hips");
  }
}

}  // namespace sinew::tools
