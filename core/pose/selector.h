#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/pose/parser.h"

namespace sinew {

/// A finder chooses its own tiles. Other models get none.
inline constexpr int kAutomaticTiles = -1;

struct SelectorOptions {
  Fit fit = Fit::Letterbox;
  Placement placement = Placement::Centre;
  /// Also search in tiles, this many across the picture's longer side, to find small people. 0 is off.
  int tiles = kAutomaticTiles;
  /// For a detector. A model that finds whole poses needs every tile of every frame.
  int tiles_per_pass = 3;
};

/// What is known, beyond its pixels, when a frame is about to be converted.
struct RegionSources {
  /// The newest word from the last parser downstream.
  const Guidance* guidance = nullptr;
  /// The newest search by a first stage upstream.
  const Proposals* proposals = nullptr;
  /// Boxes from a foreign detector, when the user has named their type. They override the rest.
  std::optional<std::vector<Region>> boxes;
  /// For a finder: the work of following one person for a frame, beside that of one of its own crops.
  float crop_cost = 1;
  /// More frames will come soon, and none should hold the model for long.
  bool is_live = false;
};

/// Widens or heightens the region to the tensor's shape.
Crop crop_of_region(Region region, Size input);

/// The crops' windows as `Converter::convert` takes them. Empty if none has one.
std::vector<Rect> windows_of(const Selection& selection, const FrameGeometry& geometry);

/// Decides, for one stream, which parts of each frame a model should see.
class CropSelector {
 public:
  explicit CropSelector(std::shared_ptr<const ModelDescription> model);
  ~CropSelector();

  /// Call it only when inference could start. Empty means that the model rests and its last result stands.
  /// A selection with no crops is a result in itself: there is nobody to look at.
  std::optional<Selection> select(const FrameStamp& frame, Size input_size, const RegionSources& sources,
                                  const SelectorOptions& options);
  void reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sinew
