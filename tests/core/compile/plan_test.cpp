#include <random>

#include "core/compile/arena.h"
#include "tests/core/compile/checks.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;

Graph two_sums() {
  Network net;
  const ValueId a = net.input("a", {2});
  const ValueId b = net.input("b", {2});
  net.output(net.node("Add", {a, b}), "x");
  net.output(net.node("Add", {b, net.input("c", {2})}), "y");
  return net.graph();
}

TEST(Pruning, NeedsOnlyTheAncestorsOfAnOutput) {
  EXPECT_THAT(needed_inputs(two_sums(), {"x"}), ElementsAre("a", "b"));
  EXPECT_THAT(needed_inputs(two_sums(), {}), ElementsAre("a", "b", "c"));
  const Plan plan = checked_plan(two_sums(), {"x"});
  EXPECT_THAT(steps_of(plan.graph), ElementsAre("Add"));
  EXPECT_EQ(plan.graph.inputs.size(), 2);
}

TEST(Pruning, GivesEachOutputAStepOfItsOwn) {
  EXPECT_THAT(steps_of(checked_plan(two_sums(), {"y", "a", "y"}).graph),
              ElementsAre("Add", "Identity", "Identity"));
}

TEST(Pruning, ComesBeforeTheCheckOfOperators) {
  Network net;
  const ValueId heatmaps = net.name(net.node("Abs", {net.input("x", {2})}), "head/heatmaps");
  net.output(net.node("Decode", {heatmaps, net.weights({1})}), "poses");
  EXPECT_ERROR(compile(net.graph(), {}), "test graph: unsupported operator Decode");
  EXPECT_ERROR(compile(net.graph(), {}), "ask for outputs=head/heatmaps");
  EXPECT_ERROR(compile(net.graph(), {{"Heatmap"}}), "no tensor named 'Heatmap'. Near names: head/heatmaps");
  checked_plan(net.graph(), {"head/heatmaps"});
}

TEST(Pruning, RefusesATensorThatIsNotMadeOnceBeforeItsUse) {
  Graph cycle = two_sums();
  cycle.nodes[0].inputs[0] = cycle.outputs[1];
  cycle.nodes[1].inputs[0] = cycle.outputs[0];
  EXPECT_ERROR(compile(cycle, {}), "tensor 'y' is used before anything makes it");
  EXPECT_ERROR(evaluate(cycle, random_inputs(cycle), {}), "tensor 'y' is used before it is made");
  Graph twice = two_sums();
  twice.inputs.push_back(twice.outputs[0]);
  EXPECT_ERROR(compile(twice, {}), "tensor 'x' is made twice");
}

TEST(Inputs, AreCheckedAgainstWhatTheModelDeclares) {
  Network net;
  net.output(net.node("Abs", {net.input("x", {kFreeSide, 3, kFreeSide, kFreeSide})}), "y");
  EXPECT_ERROR(compile(net.graph(), {}), "input 'x' has free sides");
  EXPECT_ERROR(compile(net.graph(), {{}, {{"x", {1, 4, 2, 2}}}}),
               "takes [?, 3, ?, ?], but was given [1, 4, 2, 2]");
  EXPECT_ERROR(compile(net.graph(), {{}, {{"x", {1, 3, 1 << 20, 1 << 20}}}}), "over the limit");
  const Graph graph = compile(net.graph(), {{}, {{"x", {2, 4, 5, 3}, true}, {"unused", {1}}}}).graph;
  EXPECT_EQ(graph.values[graph.inputs[0]].type.shape, Shape({2, 4, 5, 3}));
  EXPECT_EQ(graph.values[graph.outputs[0]].type.shape, Shape({2, 3, 4, 5}));
}

TEST(Shapes, ThatDoNotFitNameTheNodeAndItsInputs) {
  Network net;
  net.output(net.node("Add", {net.input("x", {2}), net.weights({3})}), "y");
  EXPECT_ERROR(compile(net.graph(), {}), "given float32 [2]; float32 [3]");
}

TEST(Shapes, OfABranchThatIsNotTakenDoNotMatter) {
  Network net;
  const ValueId x = net.input("x", {2, 3});
  const ValueId is_single = net.node("Equal", {net.node("Size", {x}), net.ints({1})});
  const ValueId squeezed = net.node("Unknown", {net.node("Squeeze", {x, net.ints({0})})});
  net.output(net.node("If", {is_single, squeezed, net.node("Abs", {x})}), "y");
  EXPECT_THAT(steps_of(checked_plan(net.graph()).graph), ElementsAre("Abs"));
}

TEST(Shapes, ThatDependOnDataEndThePlan) {
  Network net;
  const ValueId kept = net.output(net.node("Relu", {net.input("x", {6})}), "kept");
  net.output(net.node("Neg", {net.node("NonZero", {kept})}), "places");
  const Plan plan = compile(net.graph(), {});
  EXPECT_THAT(steps_of(plan.graph), ElementsAre("Relu"));
  ASSERT_TRUE(plan.tail);
  EXPECT_THAT(steps_of(*plan.tail), ElementsAre("NonZero", "Neg"));
  EXPECT_FALSE(compile(net.graph(), {{"kept"}}).tail);
}

TEST(Planning, TakesAVeryDeepGraph) {
  constexpr int kNodes = 100'000;
  Network net;
  ValueId x = net.transpose(net.input("x", {2, 3}), {1, 0});
  for (int i = 0; i < kNodes; ++i) x = net.node("Neg", {x});
  net.output(net.transpose(x, {1, 0}), "y");
  EXPECT_EQ(compile(net.graph(), {}).graph.nodes.size(), kNodes);
}

TEST(Batches, AreRefusedWhereAStepWouldMixTheItems) {
  const auto can_batch = [](int64_t axis) {
    Network net;
    net.output(net.node("Softmax", {net.reshape(net.input("x", {1, 6}), {2, 3})}, {{"axis", axis}}), "y");
    return batch(compile(net.graph(), {}), 3).has_value();
  };
  EXPECT_TRUE(can_batch(1));
  EXPECT_FALSE(can_batch(0));
}

TEST(Batches, AreRefusedWhereAResizeWouldSampleBetweenItems) {
  const auto can_batch = [](float scale) {
    Network net;
    const ValueId scales = net.constant(Tensor::of<float>({2}, {scale, 2}));
    net.output(net.node("Resize", {net.input("x", {1, 3}), kAbsent, scales}, {{"mode", "linear"}}), "y");
    return batch(compile(net.graph(), {}), 2).has_value();
  };
  EXPECT_TRUE(can_batch(1));
  EXPECT_FALSE(can_batch(1.2f));
}

TEST(Batches, TakeASliceThatListsTheFirstAxisAndKeepsIt) {
  Network net;
  net.output(net.node("Slice", {net.input("x", {1, 3, 4}), net.ints({0, 0, 2}), net.ints({1, 3, 4})}), "y");
  EXPECT_TRUE(batch(checked_plan(net.graph()), 2));
}

TEST(Batches, TakeAComputedScaleThatMovesUpToAConvolution) {
  Network net;
  const ValueId rows = net.reshape(net.conv(net.input("x", {1, 3, 4, 4}), 3, 8), {1, 8, 16});
  net.output(net.node("Div", {rows, net.node("ReduceL2", {rows, net.ints({2})})}), "y");
  EXPECT_TRUE(batch(checked_plan(net.graph()), 2));
}

TEST(Arena, ReusesMemoryAlongAChain) {
  std::vector<Lifetime> chain;
  for (int step = 0; step < 5000; ++step) chain.push_back({100, step, step + 1});
  EXPECT_EQ(plan_arena(chain, 64).bytes, 256);
  EXPECT_EQ(plan_arena(std::span(chain).first(10), 64).bytes, 256);
  EXPECT_EQ(plan_arena({}, 64).bytes, 0);
}

TEST(Arena, NeverOverlapsBlocksThatLiveTogether) {
  std::minstd_rand random(1);
  for (const int count : {30, 300, 2100}) {
    std::vector<Lifetime> blocks;
    for (int i = 0; i < count; ++i) {
      const int first = random() % count;
      blocks.push_back({random() % 1000, first, first + static_cast<int>(random() % 20)});
    }
    const ArenaLayout layout = plan_arena(blocks, 16);
    for (int a = 0; a < count; ++a) {
      ASSERT_EQ(layout.offsets[a] % 16, 0);
      ASSERT_LE(layout.offsets[a] + blocks[a].bytes, layout.bytes);
      for (int b = 0; b < a; ++b) {
        if (blocks[a].last_step < blocks[b].first_step || blocks[b].last_step < blocks[a].first_step)
          continue;
        ASSERT_GE(std::max(layout.offsets[a], layout.offsets[b]),
                  std::min(layout.offsets[a] + blocks[a].bytes, layout.offsets[b] + blocks[b].bytes));
      }
    }
  }
}

}  // namespace
}  // namespace sinew::test
