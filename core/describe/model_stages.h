#pragma once

#include <string>
#include <vector>

namespace sinew {

/// The files that one pose model consists of.
struct ModelStages {
  /// What the user gave, or the catalog entry that `auto` chose.
  std::string name;
  /// For `load_model`. With two, the first is the finder, whose description goes through `as_finder`.
  std::vector<std::string> paths;

  bool operator==(const ModelStages&) const = default;
};

struct StageNeeds {
  /// Only `auto` heeds this. A model that is named is used whether or not it gives masks.
  bool masks = false;
  /// False if the caller supplies the people's boxes.
  bool finder = true;
};

/// `model` is empty or `auto`, a catalog name, a file, a MediaPipe bundle, or `FINDER,LANDMARKS`. A lone
/// BlazePose landmark file gets the detector beside it, or the catalog's. This never touches the network: the
/// error for a missing file gives the command that fetches it.
ModelStages find_stages(const std::string& model, StageNeeds needs = {});

/// The one file that a name stands for. A path stays as it is, and a catalog entry of two stages gives its
/// landmark model.
std::string find_model(const std::string& name);

}  // namespace sinew
