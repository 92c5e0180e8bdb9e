#include "core/pose/search.h"

#include <algorithm>
#include <cmath>

#include "core/base/limits.h"
#include "core/pose/measure.h"

namespace sinew {
namespace {

/// The share of a tile that its neighbour also sees, so that someone on the seam is whole in one of them.
constexpr float kTileOverlap = 1 / 3.0f;

/// One level of the pyramid that an automatic search sweeps.
struct Scale {
  /// Tiles along the longer side, for a picture of the input's own shape.
  float across;
  /// The picture's pixels to one of the tensor's, below which there is no more detail worth the time.
  float min_reduction;
};
constexpr Scale kCoarse{2, 0.9f};
constexpr Scale kUsual{2.6f, 1};
/// A finder whose input is smaller than kSmallInput gains more from tiles, even from enlarged ones.
constexpr Scale kUsualForSmallInput{3.3f, 0.6f};
constexpr int kSmallInput = 256;
constexpr Scale kFine{6.5f, 2.5f};
constexpr size_t kMaxTilesOfAScale = 64;

/// What tiles may add to the cost of a stream.
constexpr float kShareWithOnePerson = 0.04f;
constexpr float kShareOtherwise = 0.2f;
/// Where one person is small, others are likely to be. For this long, tiles do not wait for credit.
constexpr Time kSmallPeopleLinger = std::chrono::seconds(3);

/// The view of the whole picture is unreliable for a region that takes less of its tensor than this.
constexpr float kSmallShare = 1 / 3.0f;
/// The shorter side of a close look, in sizes of the person's region.
constexpr float kCloseLookSide = 1.8f;

/// The picture's pixels to one of the tensor's, in tiles that many across. One tile is the whole picture.
float reduction(const Rect& picture, Size input, int across) {
  if (across < 2) return std::max(picture.width / input.width, picture.height / input.height);
  const float side = longer_side(picture) / (across - (across - 1) * kTileOverlap);
  return side / (picture.width >= picture.height ? input.width : input.height);
}

/// How many tiles cover one side of the picture.
int tiles_along(float length, float tile) {
  return std::max(1, 1 + static_cast<int>(std::ceil((length - tile) / (tile * (1 - kTileOverlap)) - 0.25f)));
}

size_t count_tiles(const Rect& picture, Size input, int across) {
  const float scale = reduction(picture, input, across);
  return static_cast<size_t>(tiles_along(picture.width, scale * input.width)) *
         tiles_along(picture.height, scale * input.height);
}

/// None if the picture is too small for that scale. A picture that is longer than the input gets more across.
std::vector<Region> tiles_at(const Rect& picture, Size input, const Scale& scale) {
  const float shapes = picture.width / picture.height * input.height / input.width;
  const float elongation = std::max(picture.width >= picture.height ? shapes : 1 / shapes, 1.0f);
  const float wanted = scale.across * std::sqrt(elongation);
  if (!(wanted < kMaxTilesOfAScale)) return {};
  const auto across = static_cast<int>(std::lround(wanted));
  if (reduction(picture, input, across) < scale.min_reduction ||
      count_tiles(picture, input, across) > kMaxTilesOfAScale)
    return {};
  return tiles_of(picture, input, across);
}

std::vector<Region> pyramid(const Rect& picture, Size input) {
  if (!has_area(picture)) return {};
  const bool has_small_input = std::max(input.width, input.height) < kSmallInput;
  std::vector<Region> tiles = tiles_at(picture, input, has_small_input ? kUsualForSmallInput : kUsual);
  if (tiles.empty()) return tiles_at(picture, input, kCoarse);
  std::ranges::copy(tiles_at(picture, input, kFine), std::back_inserter(tiles));
  return tiles;
}

bool is_small(const Region& person, const Situation& now) {
  const float tensor = reduction(now.picture, now.input, 1) * std::max(now.input.width, now.input.height);
  return longer_side(person) < kSmallShare * tensor;
}

/// A tile round the person, moved into the picture where it fits.
Region close_look_at(const Region& person, const Situation& now) {
  const float scale = kCloseLookSide * longer_side(person) / std::min(now.input.width, now.input.height);
  const auto within = [](float position, float tile, float length) {
    return tile < length ? std::clamp(position, tile / 2, length - tile / 2) : length / 2;
  };
  const float width = scale * now.input.width;
  const float height = scale * now.input.height;
  return {{within(person.centre.x, width, now.picture.width),
           within(person.centre.y, height, now.picture.height)},
          width,
          height};
}

/// Whether the tile holds all of the person that is in the picture.
bool shows(const Region& tile, const Region& person, const Rect& picture) {
  const Rect body = intersection(around(person.centre, person.width, person.height), picture);
  const Rect seen = intersection(body, around(tile.centre, tile.width, tile.height));
  return seen.width * seen.height >= 0.9f * body.width * body.height;
}

}  // namespace

std::vector<Region> tiles_of(const Rect& picture, Size input, int across) {
  if (across < 2) return {};
  if (const size_t count = count_tiles(picture, input, across); count > kMaxPeople) {
    fail(ErrorKind::Settings, "an input of ", input.width, "x", input.height, " needs ", count,
         " tiles, over the limit of ", kMaxPeople, "; set tiles lower");
  }
  const auto centres = [](float length, float tile) {
    const int count = tiles_along(length, tile);
    std::vector<float> all(count, length / 2);
    for (int i = 0; i < count && count > 1; ++i) all[i] = tile / 2 + (length - tile) * i / (count - 1);
    return all;
  };
  const float scale = reduction(picture, input, across);
  std::vector<Region> tiles;
  for (const float y : centres(picture.height, scale * input.height)) {
    for (const float x : centres(picture.width, scale * input.width))
      tiles.push_back({{x, y}, scale * input.width, scale * input.height});
  }
  return tiles;
}

std::optional<Pass> AutomaticSearch::next(const Situation& now) {
  const bool is_first = now.picture != picture_ || now.input != input_;
  if (is_first) {
    *this = {};
    picture_ = now.picture;
    input_ = now.input;
    tiles_ = pyramid(picture_, input_);
    unseen_tiles_ = tiles_.size();
  }
  Pass pass{.has_whole_picture = now.is_due || is_first};
  if (tiles_.empty()) return pass.has_whole_picture ? std::optional(pass) : std::nullopt;
  earn_credit(now);

  if (unseen_tiles_ > 0) {
    // The first frame of a file may be the only one. A live stream's first result should not wait for tiles.
    sweep(now.is_live ? std::min(unseen_tiles_, is_first ? 0 : now.tiles_per_pass) : unseen_tiles_, pass);
    unseen_tiles_ -= pass.tiles.size();
    credit_ -= static_cast<float>(pass.tiles.size());
    pass.partial = unseen_tiles_ > 0 || !pass.has_whole_picture;
    return pass;
  }
  if (!pass.has_whole_picture && close_looks_.empty()) return std::nullopt;

  look_closely(now, pass);
  if (pass.has_whole_picture) {
    const bool expects_more =
        now.followed > 0 && small_person_at_ && now.time - *small_person_at_ < kSmallPeopleLinger;
    const size_t before = pass.tiles.size();
    sweep(expects_more ? now.tiles_per_pass : static_cast<size_t>(std::max(credit_, 0.0f)), pass);
    if (!expects_more) credit_ -= static_cast<float>(pass.tiles.size() - before);
  }
  return pass.has_whole_picture || !pass.tiles.empty() ? std::optional(pass) : std::nullopt;
}

void AutomaticSearch::earn_credit(const Situation& now) {
  const float spent = static_cast<float>(now.followed) * now.crop_cost + (now.is_due ? 1.0f : 0.0f);
  const float share = now.followed == 1 ? kShareWithOnePerson : kShareOtherwise;
  credit_ = std::min(credit_ + share * spent, static_cast<float>(now.tiles_per_pass));
}

// Small people would be given up as phantoms if only the whole view had a say on them.
void AutomaticSearch::look_closely(const Situation& now, Pass& pass) {
  for (const Region& person : now.sought) {
    const auto shows_them = [&](const Region& tile) { return shows(tile, person, now.picture); };
    if (!is_small(person, now) || std::ranges::any_of(close_looks_, shows_them)) continue;
    small_person_at_ = now.time;
    pass.partial = pass.tiles.size() == now.tiles_per_pass;
    if (pass.partial) return;
    pass.tiles.push_back(close_looks_.emplace_back(close_look_at(person, now)));
  }
  close_looks_.clear();
}

// Adds the next tiles in turn, until the pass has `most`.
void AutomaticSearch::sweep(size_t most, Pass& pass) {
  for (size_t added = 0; pass.tiles.size() < most && added < tiles_.size(); ++added) {
    pass.tiles.push_back(tiles_[next_tile_]);
    next_tile_ = (next_tile_ + 1) % tiles_.size();
  }
}

}  // namespace sinew
