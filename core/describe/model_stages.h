#pragma once

#include <string>

namespace sinew {

/// The files that one pose model consists of, as paths for `load_model`.
struct ModelStages {
  /// Empty for a model of one stage.
  std::string detector;
  std::string poses;

  bool operator==(const ModelStages&) const = default;
};

/// Who tells a second stage where the people are.
enum class Regions { FromOwnDetector, FromUpstream };

/// `model` is a file, a catalog name, a MediaPipe bundle, or `DETECTOR,LANDMARKS`. A lone BlazePose
/// landmark file gets the detector beside it, or the catalog's. This never touches the network: the error
/// for a missing file gives the command that fetches it.
ModelStages find_stages(const std::string& model, Regions regions = Regions::FromOwnDetector);

}  // namespace sinew
