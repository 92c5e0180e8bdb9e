#include "core/pose/selector.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/describe/family.h"
#include "core/pose/framing.h"
#include "core/pose/search.h"

namespace sinew {
namespace {

/// In sizes of a region. A proposal this near to someone who is being followed is that person.
constexpr float kAlreadyFollowed = 0.15f;
constexpr float kFollowFadeSeconds = 0.5f;
/// Of one frame.
constexpr int kMaxCrops = kMaxPeople;

Crop crop_of_area(const Rect& area, Size input, Fit fit, Placement placement) {
  const Affine map = fit_area(input, area, fit, placement);
  const Rect seen = map(Rect{0, 0, static_cast<float>(input.width), static_cast<float>(input.height)});
  return {{centre(seen), seen.width, seen.height}, map};
}

Crop crop_of_tile(const Region& tile, Size input) {
  Crop crop = crop_of_region(tile, input);
  crop.is_tile = true;
  return crop;
}

/// Moves a region by up to half a pixel of a model's input. Each result steers the next crop, so without this
/// a difference in the last bits, as between two back ends, would grow from frame to frame into pixels.
Region on_grid(Region region) {
  constexpr float kSteps = 128;
  const float side = longer_side(region);
  if (!std::isnormal(side)) return region;
  const float octaves = std::round(std::log2(side) * kSteps) / kSteps;
  const float growth = std::exp2(octaves) / side, step = std::exp2(std::floor(octaves)) / (2 * kSteps);
  region.centre = {std::round(region.centre.x / step) * step, std::round(region.centre.y / step) * step};
  region.width *= growth;
  region.height *= growth;
  region.angle = std::round(region.angle * kSteps) / kSteps;
  return region;
}

/// Where the people being followed should be in this frame.
std::vector<Region> followed_regions(const Guidance* guidance, const FrameStamp& frame) {
  if (!guidance) return {};
  const auto scale = scale_between(guidance->geometry.upright_bounds(), frame.geometry.upright_bounds());
  if (!scale) return {};
  std::vector<Region> regions;
  for (auto [region, velocity] : guidance->followed) {
    const Point shift =
        bounded_travel(velocity, frame.time - guidance->time, kFollowFadeSeconds, longer_side(region) / 2);
    region.centre = {region.centre.x + shift.x, region.centre.y + shift.y};
    regions.push_back(scaled(region, *scale));
  }
  return regions;
}

std::vector<Region> sought_regions(const Guidance* guidance, const FrameStamp& frame) {
  if (!guidance) return {};
  const auto scale = scale_between(guidance->geometry.upright_bounds(), frame.geometry.upright_bounds());
  if (!scale) return {};
  std::vector<Region> regions;
  for (const Region& region : guidance->sought) regions.push_back(scaled(region, *scale));
  return regions;
}

/// Each person who is followed accounts for one proposal at most, so that their neighbour is not overlooked.
std::vector<Region> newcomers(std::vector<Region> proposed, const std::vector<Region>& followed) {
  for (const Region& known : followed) {
    const auto nearest =
        std::min_element(proposed.begin(), proposed.end(), [&](const Region& a, const Region& b) {
          return region_distance(a, known) < region_distance(b, known);
        });
    if (nearest != proposed.end() && region_distance(*nearest, known) < kAlreadyFollowed)
      proposed.erase(nearest);
  }
  return proposed;
}

Search search_of(const Proposals& found, const Family& family, float scale) {
  Search search{.time = found.time, .partial = found.partial, .min_score = found.min_score};
  for (const Proposal& person : found.people) {
    const Region region = region_for(person, family);
    if (is_worth_a_look(region, found.picture)) search.regions.push_back(scaled(region, scale));
  }
  return search;
}

Selection select_boxes(const std::vector<Region>& boxes, const Rect& picture, Size input,
                       const Family* family) {
  if (std::ssize(boxes) > kMaxCrops)
    fail(ErrorKind::Frame, "a frame has ", boxes.size(), " regions, over the limit of ", kMaxCrops);
  Selection selection;
  for (const Region& box : boxes) {
    Region region = family ? region_for({around(box.centre, box.width, box.height)}, *family)
                           : Region{box.centre, box.width, box.height};
    region.angle = box.angle;
    if (box.angle != 0) region.window.reset();
    if (is_worth_a_look(region, picture)) selection.crops.push_back(crop_of_region(region, input));
  }
  return selection;
}

}  // namespace

Crop crop_of_region(Region region, Size input) {
  const float scale = std::max(region.width / input.width, region.height / input.height);
  region.width = scale * input.width;
  region.height = scale * input.height;
  return {region, Affine::shift(region.centre.x, region.centre.y) * Affine::rotation(region.angle) *
                      Affine::scale(scale, scale) * Affine::shift(input.width / -2.0f, input.height / -2.0f)};
}

std::vector<Rect> windows_of(const Selection& selection, const FrameGeometry& geometry) {
  const auto has_window = [](const Crop& crop) { return crop.region.window.has_value(); };
  if (std::ranges::none_of(selection.crops, has_window)) return {};
  std::vector<Rect> windows;
  for (const Crop& crop : selection.crops)
    windows.push_back(geometry.upright_to_stored()(crop.region.window.value_or(geometry.upright_bounds())));
  return windows;
}

struct CropSelector::State {
  std::shared_ptr<const ModelDescription> model;
  /// When a detector last began a search, and the tile at which it goes on.
  std::optional<Time> last_search;
  size_t next_tile = 0;
  AutomaticSearch automatic;
  /// The last search that a second stage has acted on.
  std::optional<uint64_t> used_search;

  bool may_rest(const FrameStamp& frame, const Guidance* guidance) const {
    return next_tile == 0 && last_search && !followed_regions(guidance, frame).empty() &&
           frame.time - *last_search < guidance->rest;
  }

  /// The whole picture and then its tiles, `per_pass` at a time.
  Selection search(const FrameStamp& frame, const Crop& whole, Size input, int across, size_t per_pass) {
    const std::vector<Region> tiles = tiles_of(frame.geometry.upright_bounds(), input, across);
    if (next_tile >= tiles.size()) next_tile = 0;
    Selection selection;
    if (next_tile == 0) {
      selection.crops.push_back(whole);
      last_search = frame.time;
    }
    for (size_t i = 0; i < per_pass && next_tile < tiles.size(); ++i)
      selection.crops.push_back(crop_of_tile(tiles[next_tile++], input));
    selection.partial = next_tile < tiles.size();
    if (!selection.partial) next_tile = 0;
    return selection;
  }

  std::optional<Selection> search_automatically(const FrameStamp& frame, const Crop& whole, Size input,
                                                const RegionSources& sources, size_t per_pass) {
    next_tile = 0;
    const std::vector<Region> sought = sought_regions(sources.guidance, frame);
    const auto pass = automatic.next({.time = frame.time,
                                      .picture = frame.geometry.upright_bounds(),
                                      .input = input,
                                      .followed = followed_regions(sources.guidance, frame).size(),
                                      .crop_cost = sources.crop_cost,
                                      .sought = sought,
                                      .is_due = !may_rest(frame, sources.guidance),
                                      .is_live = sources.is_live,
                                      .tiles_per_pass = per_pass});
    if (!pass) return std::nullopt;
    Selection selection{.partial = pass->partial, .is_automatic = true};
    if (pass->has_whole_picture) {
      selection.crops.push_back(whole);
      last_search = frame.time;
    }
    for (const Region& tile : pass->tiles) selection.crops.push_back(crop_of_tile(tile, input));
    return selection;
  }

  /// Those who are followed, and whoever else a new search has found.
  Selection follow(const FrameStamp& frame, Size input, const RegionSources& sources) {
    std::vector<Region> regions = followed_regions(sources.guidance, frame);
    // A model that scores presence is as sure of furniture, and a crop that stood quite still would stay on
    // it.
    if (!model->recipe->scores_presence) std::ranges::transform(regions, regions.begin(), on_grid);
    Selection selection;
    const Proposals* found = sources.proposals;
    if (found && found->sequence != used_search) {
      used_search = found->sequence;
      if (const auto scale = scale_between(found->picture, frame.geometry.upright_bounds())) {
        selection.search = search_of(*found, *model->recipe, *scale);
        const int max_poses = sources.guidance ? sources.guidance->max_poses : found->max_poses;
        for (const Region& region : newcomers(selection.search->regions, regions)) {
          if (std::ssize(regions) < max_poses) regions.push_back(region);
        }
      }
    }
    for (const Region& region : regions) selection.crops.push_back(crop_of_region(region, input));
    return selection;
  }
};

CropSelector::CropSelector(std::shared_ptr<const ModelDescription> model)
    : state_(std::make_unique<State>(State{.model = std::move(model)})) {}

CropSelector::~CropSelector() = default;

std::optional<Selection> CropSelector::select(const FrameStamp& frame, Size input_size,
                                              const RegionSources& sources, const SelectorOptions& options) {
  State& state = *state_;
  const Rect picture = frame.geometry.upright_bounds();
  const Role role = state.model->role;
  if (sources.boxes) return select_boxes(*sources.boxes, picture, input_size, state.model->recipe);

  const Crop whole = crop_of_area(picture, input_size, options.fit, options.placement);
  if (role == Role::None) return Selection{{whole}};
  if (role == Role::WholePicture) return state.search(frame, whole, input_size, options.tiles, SIZE_MAX);
  if (role == Role::Detector) {
    const size_t per_pass = std::max(options.tiles_per_pass, 1);
    // Whoever crops the picture does not want its edges searched.
    if (options.tiles == kAutomaticTiles && options.fit != Fit::Crop)
      return state.search_automatically(frame, whole, input_size, sources, per_pass);
    if (state.may_rest(frame, sources.guidance)) return std::nullopt;
    // A first frame may be the only one.
    return state.search(frame, whole, input_size, options.tiles, state.last_search ? per_pass : SIZE_MAX);
  }

  Selection selection = state.follow(frame, input_size, sources);
  const bool has_detector = sources.proposals != nullptr;
  if (selection.crops.empty() && !has_detector) selection.crops.push_back(whole);
  return selection;
}

void CropSelector::reset() { *state_ = {.model = state_->model}; }

}  // namespace sinew
