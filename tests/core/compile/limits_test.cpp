// Files of a few kilobytes that ask for enormous work or memory, given to the real command under a cap.

#include "core/base/limits.h"

#include "tests/core/compile/checks.h"
#include "tests/support/instrumentation.h"
#include "tests/support/onnx_writer.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A gibibyte of floats.
constexpr int64_t kLong = 1 << 28;

ValueId zeros(Network& n, const Ints& sides) { return n.node("ConstantOfShape", {n.ints(sides)}); }
ValueId total(Network& n, ValueId x) { return n.node("ReduceSum", {x}, {{"keepdims", int64_t{0}}}); }
ValueId integer(Network& n, int64_t number) { return n.constant(Tensor::of<int64_t>({}, {number})); }

template <typename Make>
std::vector<ValueId> several(int count, Make make) {
  std::vector<ValueId> ids;
  for (int i = 0; i < count; ++i) ids.push_back(make(i));
  return ids;
}

struct Demand {
  const char* name;
  /// From an input of [1, 1, 1, 1].
  ValueId (*build)(Network& net, ValueId x);
  const char* refusal;
};

constexpr char kTensor[] = "is over the limit of 2 GiB";
constexpr char kMemory[] = "GiB of memory at one time, over the limit of 8 GiB";
constexpr char kWork[] = "operations, over the limit of 7.03687e+13";

const Demand kDemands[] = {
    {"HugeConstant",
     [](Network& n, ValueId) {
       return zeros(n, {1 << 20, 1 << 20});
     },
     kTensor},
    {"HugeEmptyConstant",
     [](Network& n, ValueId) {
       return zeros(n, {1 << 20, 0, 1 << 20});
     },
     kTensor},
    {"HugeExpand",
     [](Network& n, ValueId x) {
       return n.node("Expand", {x, n.ints({INT64_MAX, 3})});
     },
     kTensor},
    {"HugeTile",
     [](Network& n, ValueId x) {
       return n.node("Tile", {x, n.ints(Ints(4, 1000))});
     },
     kTensor},
    {"HugeRange",
     [](Network& n, ValueId) {
       return n.node("Range", {integer(n, 0), integer(n, INT64_MAX), integer(n, 1)});
     },
     kTensor},
    {"HugeListOfSides",
     [](Network& n, ValueId x) {
       return n.node("Reshape", {x, zeros(n, {1 << 26})});
     },
     "a list of at most 16 numbers"},
    {"ManyLargeConstants",
     [](Network& n, ValueId) { return n.node("Max", several(9, [&](int) { return zeros(n, {kLong}); })); },
     kMemory},
    {"ManyLargeTensorsAtOnce",
     [](Network& n, ValueId x) {
       return n.node("Max", several(9, [&](int) { return n.node("Expand", {x, n.ints({kLong})}); }));
     },
     kMemory},
    {"ManyLargeTables",
     [](Network& n, ValueId x) {
       return n.node("Sum", several(9, [&](int) {
                       return total(n, n.node("Resize", {x, kAbsent, kAbsent, n.ints({1, 1, 1, 1 << 24})}));
                     }));
     },
     kMemory},
    {"ManyWideningKernels",
     [](Network& n, ValueId x) {
       ValueId bytes = n.node("Expand", {n.node("Cast", {x}, {{"to", int64_t{2}}}), n.ints({1 << 26})});
       for (int i = 0; i < 9; ++i) bytes = n.node("Abs", {bytes});
       return bytes;
     },
     kMemory},
    {"ManyLargeFoldsToOneNumber",
     [](Network& n, ValueId) {
       const ValueId square = zeros(n, {4096, 4096});
       return n.node("Sum", several(1100, [&](int) { return total(n, n.node("MatMul", {square, square})); }));
     },
     kWork},
    {"EndlessEinsum",
     [](Network& n, ValueId) {
       const ValueId row = zeros(n, {1 << 20});
       return n.node("Einsum", {row, row, row}, {{"equation", std::string("i,j,k->")}});
     },
     kWork},
    {"EndlessPool",
     [](Network& n, ValueId x) {
       return n.node("MaxPool", {n.node("Expand", {x, n.ints({8192, 8192})})},
                     {{"kernel_shape", Ints{4096, 4096}}, {"auto_pad", std::string("SAME_UPPER")}});
     },
     kWork},
    {"EndlessSuppression",
     [](Network& n, ValueId) {
       return n.node("NonMaxSuppression",
                     {zeros(n, {1, 1 << 20, 4}), zeros(n, {1, 1, 1 << 20}), integer(n, 1 << 20)});
     },
     "that is left for planning this model"},
};

class Limits : public ::testing::TestWithParam<Demand> {};

TEST_P(Limits, RefuseQuicklyAndByName) {
  Network net;
  net.output(GetParam().build(net, net.input("x", {1, 1, 1, 1})), "y");
  const ScratchFolder folder;
  write_onnx(folder / "greedy.onnx", net.graph());
  Process command(
      concat(cap(500, 10), SINEW_TOOL " inspect --backend cpu --threads 1 ", folder / "greedy.onnx"));
  EXPECT_EQ(command.status(), 1);
  EXPECT_THAT(command.output(), HasSubstr("sinew: " + folder / "greedy.onnx"));
  EXPECT_THAT(command.output(), HasSubstr(GetParam().refusal));
}

INSTANTIATE_TEST_SUITE_P(, Limits, ::testing::ValuesIn(kDemands),
                         [](const auto& info) { return info.param.name; });

TEST(Limit, OnWorkCountsTheBoxesThatSuppressionMayCompare) {
  constexpr int64_t kBoxes = 2'200'000;
  const auto keep = [](int64_t most) {
    Network net;
    const std::vector inputs{net.input("boxes", {1, kBoxes, 4}), net.input("scores", {1, 1, kBoxes}),
                             integer(net, most), net.constant(Tensor::of<float>({}, {0.5f})),
                             net.constant(Tensor::of<float>({}, {0.5f}))};
    net.output(net.node("NonMaxSuppression", inputs), "kept");
    const Tensor scores({DType::Float32, {1, 1, kBoxes}});
    scores.data<float>()[7] = 1;
    return evaluate(net.graph(), {{"boxes", Tensor({DType::Float32, {1, kBoxes, 4}})}, {"scores", scores}},
                    {});
  };
  const Tensor kept = keep(100)[0];
  EXPECT_EQ(Ints(kept.data<int64_t>(), kept.data<int64_t>() + kept.count()), (Ints{0, 0, 7}));
  EXPECT_ERROR(keep(kBoxes), kWork);
}

TEST(Limit, OnNodesCountsOnlyThoseThatAreNeeded) {
  Network net;
  const ValueId x = net.input("x", {1});
  net.output(net.node("Neg", {x}), "first");
  const ValueId y = net.output(net.node("Neg", {x}), "y");
  net.graph().nodes.resize(kMaxNodes + 2, {"Neg", "", {}, {y}});
  EXPECT_ERROR(compile(net.graph(), {{"y"}}), "1000001 nodes are over the limit of 1000000");
  EXPECT_THAT(steps_of(compile(net.graph(), {{"first"}}).graph), ElementsAre("Neg"));
}

TEST(Limit, OnMemoryCountsWhatIsHeldAtOneTime) {
  Network net;
  ValueId x = net.input("x", {1, kLong});
  for (int i = 0; i < 20; ++i) x = net.node("Neg", {x});
  net.output(x, "y");
  const Plan plan = compile(net.graph(), {});
  EXPECT_TRUE(batch(plan, 2));
  EXPECT_FALSE(batch(plan, 3));
}

TEST(Limit, OnFoldingLeavesTheRestAsSteps) {
  const auto steps_for = [](int64_t side) {
    Network net;
    const ValueId square = zeros(net, {side, side});
    net.output(net.node("Add", {net.input("x", {1}), total(net, net.node("MatMul", {square, square}))}), "y");
    return steps_of(compile(net.graph(), {}).graph);
  };
  EXPECT_THAT(steps_for(64), ElementsAre("Identity"));
  EXPECT_THAT(steps_for(1024), ::testing::IsSupersetOf({"Conv", "ReduceSum", "Add"}));
}

TEST(Limit, OnFoldingPaysOnceForWeightsThatManyNodesShare) {
  Network net;
  ValueId x = net.input("x", {1, 1024});
  const ValueId shared = net.constant(Tensor({DType::Float32, {1024, 1024}}));
  for (int i = 0; i < 2100; ++i) x = net.node("MatMul", {x, shared});
  net.output(x, "y");
  EXPECT_THAT(steps_of(compile(net.graph(), {}).graph), ::testing::Not(::testing::Contains("Transpose")));
}

TEST(Limit, HoldsWhereShapesDependOnData) {
  Network net;
  const ValueId sides = net.input("sides", {2}, DType::Int64);
  const ValueId square = net.node("ConstantOfShape", {sides});
  net.output(net.node("MatMul", {square, square}), "y");
  const Plan plan = compile(net.graph(), {});
  const auto run = [&](int64_t side, const Cost& limit) {
    evaluate(*plan.tail, {{"sides", Tensor::of<int64_t>({2}, {side, side})}}, {}, limit);
  };
  run(10, {2000, 800});
  EXPECT_ERROR(run(10, {1000, 800}), "operations, over the limit");
  EXPECT_ERROR(run(10, {2000, 799}), "of memory at one time");
  EXPECT_ERROR(run(1 << 20, kMostCost), kTensor);
}

}  // namespace
}  // namespace sinew::test
