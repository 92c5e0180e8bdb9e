#include "tools/pose/model.h"

#include <iostream>

#include "core/base/error.h"
#include "core/describe/description.h"
#include "core/describe/model_stages.h"
#include "core/model/load.h"
#include "tools/terminal/public_name.h"

namespace sinew::tools {

std::shared_ptr<const Skeleton> choose_model(PoseOptions& options) {
  std::string& model = options.detector["model"];
  if (model.find("://") != std::string::npos)
    fail(ErrorKind::Settings, "--model takes no URL; download ", public_name(model), " and name the file");
  const bool wants_masks = options.overlay.contains("draw-mask");
  const ModelStages stages = find_stages(model, {.masks = wants_masks});
  const auto description = describe(*load_model(stages.paths.back()));
  if (wants_masks && description->mask_tensors.empty())
    fail(ErrorKind::Settings, stages.name, " gives no masks; leave out --masks, or take blazepose-full");
  if (model.empty() || model == "auto") {
    model = stages.name;
    std::cerr << "model: " << model << '\n';
  }
  return description->skeleton;
}

}  // namespace sinew::tools
