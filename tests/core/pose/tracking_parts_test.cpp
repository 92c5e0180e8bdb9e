// The tracker's parts that stand alone: the assignment, left and right, and changes of scene.

#include <gmock/gmock.h>

#include <numbers>
#include <random>
#include <set>

#include "core/describe/skeletons.h"
#include "core/pose/assignment.h"
#include "core/pose/scene.h"
#include "core/pose/sides.h"

namespace sinew::test {
namespace {

using Gains = std::vector<std::vector<double>>;

double best_by_trying_all(const Gains& gains, size_t row = 0, unsigned taken = 0) {
  if (row == gains.size()) return 0;
  double best = best_by_trying_all(gains, row + 1, taken);
  for (size_t column = 0; column < gains[row].size(); ++column) {
    if ((taken >> column & 1U) == 0)
      best = std::max(best, gains[row][column] + best_by_trying_all(gains, row + 1, taken | 1U << column));
  }
  return best;
}

TEST(Assignment, IsAsGoodAsTheBestOfAll) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const int rows = trial % 7, columns = trial / 7 % 6;
    Gains gains(rows, std::vector<double>(columns));
    std::vector<Pairing> pairings;
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        if (random() % 3 == 0) continue;
        gains[row][column] = static_cast<double>(1 + random() % 9);
        pairings.push_back({row, column, gains[row][column]});
      }
    }
    const std::vector<int> column_of = best_assignment(pairings, rows, columns);
    std::set<int> taken;
    double sum = 0;
    for (int row = 0; row < rows; ++row) {
      if (column_of[row] == kUnassigned) continue;
      ASSERT_TRUE(taken.insert(column_of[row]).second);
      ASSERT_GT(gains[row][column_of[row]], 0);
      sum += gains[row][column_of[row]];
    }
    ASSERT_EQ(sum, best_by_trying_all(gains)) << "trial " << trial;
  }
}

TEST(Assignment, StaysValidWhereEveryRowWouldDisplaceAllOthers) {
  constexpr int kRows = 2000;
  std::vector<Pairing> pairings{{0, 0, 1}};
  for (int row = 1; row < kRows; ++row)
    pairings.insert(pairings.end(), {{row, row - 1, 1.0001}, {row, row, 1}});
  std::vector<int> columns = best_assignment(pairings, kRows, kRows);
  std::erase(columns, kUnassigned);
  EXPECT_GT(columns.size(), 0.99 * kRows);
  EXPECT_EQ(std::set(columns.begin(), columns.end()).size(), columns.size());
}

class LeftAndRight : public ::testing::Test {
 protected:
  /// The model gives each of these left joints `span` body sizes to the right of its twin. So does the
  /// result.
  float corrected(double time, const std::vector<JointPair>& pairs, float span) {
    Pose pose{.keypoints = std::vector<Keypoint>(17, {.score = 0.9f})};
    for (const auto& [left, right] : pairs) {
      pose.keypoints[left].x = span / 2;
      pose.keypoints[right].x = -span / 2;
    }
    sides.correct(pose, anatomy, Time(std::llround(time * 1e9)), 1);
    return 2 * pose.keypoints[pairs.back()[0]].x;
  }
  static float stride(double time, double hertz) {
    return static_cast<float>(0.45 * std::cos(2 * std::numbers::pi * hertz * time));
  }

  Anatomy anatomy{*find_skeleton("coco-17")};
  Sides sides;
};

TEST_F(LeftAndRight, LimbsThatTheModelSwapsForAMomentAreSwappedBack) {
  for (const auto& limbs : {anatomy.legs, anatomy.arms, anatomy.trunk}) {
    sides = {};
    for (int frame = 0; frame < 120; ++frame) {
      const float span = stride(frame / 30.0, 1);
      const bool is_mistaken = frame % 15 >= 12 || frame % 45 == 3;
      ASSERT_EQ(corrected(frame / 30.0, limbs, is_mistaken ? -span : span), span) << frame;
    }
  }
}

TEST_F(LeftAndRight, RealStridesAndTurnsAreLeftAloneAtAnyRate) {
  for (const int rate : {2, 5, 10, 15, 30, 60}) {
    for (const double hertz : {0.3, 1.0, 1.5, 2.3}) {
      sides = {};
      for (int frame = 0; frame < 4 * rate; ++frame) {
        const double time = 1.0 * frame / rate;
        ASSERT_EQ(corrected(time, anatomy.legs, stride(time, hertz)), stride(time, hertz))
            << rate << ", " << hertz;
      }
    }
  }
}

TEST_F(LeftAndRight, AModelThatInsistsIsBelieved) {
  for (const auto& [mistaken, believed_after] : {std::pair{1, 0}, {3, 3}, {90, 13}}) {
    sides = {};
    for (int frame = 0; frame < mistaken + 30; ++frame) {
      const float span = corrected(frame / 30.0, anatomy.trunk, frame < mistaken ? -0.2f : 0.2f);
      if (frame < mistaken + believed_after) continue;
      ASSERT_EQ(span, 0.2f) << "frame " << frame << " after " << mistaken << " mistakes";
    }
  }
}

/// A view of a long wall of random tiles, whose colours lie round one that the seed chooses.
Tensor view_of(unsigned seed, int left, float light = 1) {
  std::mt19937 random(seed);
  std::array<unsigned, 3> tint{};
  for (unsigned& level : tint) level = random() % 150;
  Tensor view({DType::UInt8, {32, 32, 3}});
  for (int x = 0; x < left + 32; ++x) {
    for (int y = 0; y < 32; ++y) {
      const unsigned shade = random() % 100;
      for (int channel = 0; channel < 3 && x >= left; ++channel)
        view.data<uint8_t>()[(y * 32 + x - left) * 3 + channel] =
            static_cast<uint8_t>(light * (tint[channel] + shade));
    }
  }
  return view;
}

TEST(SceneChanges, ACutIsToldFromAPanAndFromAChangeOfLight) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    EXPECT_TRUE(scene_change(view_of(seed, 0), view_of(seed + 100, 0)).is_cut) << seed;
    EXPECT_FALSE(scene_change(view_of(seed, 0), view_of(seed, 0)).is_jolt) << seed;
    EXPECT_FALSE(scene_change(view_of(seed, 0), view_of(seed, 7)).is_cut) << seed;
    const SceneChange dimmed = scene_change(view_of(seed, 0), view_of(seed, 0, 0.4f));
    EXPECT_FALSE(dimmed.is_cut) << seed;
    EXPECT_NEAR(dimmed.gain, 0.4, 0.02) << seed;
  }
}

}  // namespace
}  // namespace sinew::test
