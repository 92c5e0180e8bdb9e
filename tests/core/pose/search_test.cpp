// Where a finder looks when nobody has told it.

#include "core/pose/search.h"

#include <gmock/gmock.h>

#include "core/pose/measure.h"

namespace sinew::test {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr Size kFinderInput{224, 224};
constexpr Rect kSearchedPicture{0, 0, 1280, 720};

bool any_holds(const std::vector<Region>& tiles, const Rect& box) {
  return std::ranges::any_of(tiles, [&](const Region& tile) {
    return overlap(intersection(box, around(tile.centre, tile.width, tile.height)), box) > 0.99f;
  });
}

/// Thirty frames a second, with a search due twice a second while anyone is followed.
struct SearchedStream {
  std::optional<Pass> step() {
    now.time = frames * 1000ms / 30;
    now.is_due = now.followed == 0 || frames % 15 == 0;
    ++frames;
    return search.next(now);
  }

  std::vector<Region> tiles_in(int count) {
    std::vector<Region> tiles;
    while (count-- > 0) std::ranges::copy(step().value_or(Pass()).tiles, std::back_inserter(tiles));
    return tiles;
  }

  Situation now{.picture = kSearchedPicture, .input = kFinderInput, .tiles_per_pass = 3};
  AutomaticSearch search;
  int frames = 0;
};

std::vector<Region> first_tiles(float width, float height, Size input = kFinderInput) {
  return SearchedStream{{.picture = {0, 0, width, height}, .input = input}}.tiles_in(1);
}

TEST(AutomaticSearch, APhotoOfAnyShapeIsCoveredAtOnce) {
  for (const auto [width, height] : {Point{640, 480}, {720, 1280}, {4000, 500}, {3840, 2160}}) {
    const std::vector<Region> tiles = first_tiles(width, height);
    const float side = std::min(width, height) / 8;
    for (int row = 0; row < 8; ++row) {
      for (int column = 0; (column + 1) * side <= width; ++column)
        ASSERT_TRUE(any_holds(tiles, {column * side, row * side, side, side})) << width << "x" << height;
    }
  }
}

TEST(AutomaticSearch, TheScalesFollowThePicturesDetail) {
  EXPECT_THAT(first_tiles(240, 180), IsEmpty());
  EXPECT_GT(first_tiles(3840, 2160).size(), 3 * first_tiles(1280, 720).size());
  EXPECT_LE(first_tiles(32768, 32768).size(), 128u);
  EXPECT_THAT(first_tiles(32768, 1), SizeIs(::testing::Le(128)));
  EXPECT_THAT(first_tiles(1280, 720, {16384, 1}), IsEmpty());
}

TEST(AutomaticSearch, ALiveStreamsFirstResultWaitsForNoTile) {
  SearchedStream live;
  live.now.is_live = true;
  const Pass pass = live.step().value();
  EXPECT_TRUE(pass.has_whole_picture && pass.partial && pass.tiles.empty());
}

TEST(AutomaticSearch, ALiveStreamSpreadsTheFirstSweep) {
  SearchedStream live;
  live.now.is_live = true;
  size_t tiles = 0;
  for (bool partial = true; partial;) {
    const Pass pass = live.step().value();
    ASSERT_LE(pass.tiles.size(), live.now.tiles_per_pass);
    tiles += pass.tiles.size();
    partial = pass.partial;
  }
  EXPECT_GT(live.frames, 1);
  EXPECT_EQ(tiles, first_tiles(kSearchedPicture.width, kSearchedPicture.height).size());
}

TEST(AutomaticSearch, OnePersonCostsLittleMoreWhateverTheModelsCost) {
  constexpr int kFrames = 1800;
  for (const float crop_cost : {0.1f, 1.0f, 4.0f}) {
    SearchedStream stream;
    stream.now.followed = 1;
    stream.now.crop_cost = crop_cost;
    const size_t first_sweep = stream.tiles_in(1).size();
    const size_t tiles = first_sweep + stream.tiles_in(kFrames).size();
    EXPECT_GT(tiles, first_sweep) << "the sweep goes on";
    EXPECT_LT(tiles, 0.05 * kFrames * (crop_cost + 1 / 15.0));
  }
}

TEST(AutomaticSearch, AnEmptyRoomIsSweptEveryFewSeconds) {
  SearchedStream stream;
  stream.tiles_in(60);
  const std::vector<Region> tiles = stream.tiles_in(60);
  for (const Point corner : {Point{0, 0}, {1200, 0}, {0, 640}, {1200, 640}})
    EXPECT_TRUE(any_holds(tiles, {corner.x, corner.y, 80, 80}));
}

TEST(AutomaticSearch, SmallPeopleWhoWereMissedGetACloseLookBeforeTheyCountAsGone) {
  std::vector<Region> sought{{{640, 360}, 700, 700}};
  SearchedStream stream;
  stream.now.followed = 5;
  stream.tiles_in(15);
  for (int i = 0; i < 5; ++i) sought.push_back({{50 + 280.0f * i, 650}, 100, 100});
  stream.now.sought = sought;

  const Pass first = stream.step().value();
  const Pass second = stream.step().value();
  EXPECT_TRUE(first.partial);
  EXPECT_FALSE(second.partial || second.has_whole_picture);
  EXPECT_FALSE(stream.step());
  EXPECT_EQ(first.tiles.size() + second.tiles.size(), 5u) << "the whole view shows the large one";
  for (const Region& person : std::span(sought).subspan(1)) {
    const Rect box = around(person.centre, person.width, person.height);
    EXPECT_TRUE(any_holds(first.tiles, box) || any_holds(second.tiles, box));
  }
}

}  // namespace
}  // namespace sinew::test
