#include "core/ops/epilogue.h"
#include "tests/core/compile/checks.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using Steps = std::vector<std::string>;

struct Case {
  const char* name;
  /// From a channels-first picture of [1, 4, 6, 5].
  ValueId (*build)(Network& net, ValueId x);
  Steps steps;
};

ValueId hard_gate(Network& n, ValueId x) {
  return n.node("Clip", {n.node("Add", {x, n.scalar(3)}), n.scalar(0), n.scalar(6)});
}

const Case kCases[] = {
    {"ResidualBlock",
     [](Network& n, ValueId x) {
       const ValueId inner = n.node("Relu", {n.batch_norm(n.conv(x, 4, 8, 3), 8)});
       return n.node("Relu", {n.node("Add", {x, n.batch_norm(n.conv(inner, 8, 4, 3), 4)})});
     },
     {"Conv", "Conv"}},
    {"PerChannelArithmetic",
     [](Network& n, ValueId x) {
       const ValueId scaled = n.node("Mul", {n.weights({3, 1, 1}), n.conv(x, 4, 3)});
       return n.node("Sub", {n.node("Div", {scaled, n.scalar(3)}), n.weights({1, 3, 1, 1})});
     },
     {"Conv"}},
    {"ArithmeticAlongRowsStays",
     [](Network& n, ValueId x) {
       return n.node("Mul", {n.conv(x, 4, 5), n.weights({5})});
     },
     {"Conv", "Mul"}},
    {"PadWithTwoReaders",
     [](Network& n, ValueId x) {
       const ValueId padded = n.node("Pad", {x, n.ints({0, 0, 1, 0, 0, 0, 2, 1})});
       return n.node("Add", {n.conv(padded, 4, 2, 3), n.conv(padded, 4, 2)});
     },
     {"Conv", "Conv"}},
    {"PadWithOnesStays",
     [](Network& n, ValueId x) {
       return n.conv(n.node("Pad", {x, n.ints({0, 0, 1, 0, 0, 0, 2, 1}), n.scalar(1)}), 4, 2);
     },
     {"Pad", "Conv"}},
    {"Silu",
     [](Network& n, ValueId x) {
       const ValueId y = n.conv(x, 4, 4);
       return n.node("Add", {n.node("Mul", {y, n.node("Sigmoid", {y})}), x});
     },
     {"Conv"}},
    {"HardSwishFromHardSigmoid",
     [](Network& n, ValueId x) {
       const ValueId y = n.conv(x, 4, 4);
       return n.node("Mul", {n.node("HardSigmoid", {y}, {{"alpha", 1.0f / 6}}), y});
     },
     {"Conv"}},
    {"HardSwishFromRelu6",
     [](Network& n, ValueId x) {
       const ValueId y = n.conv(x, 4, 4);
       const ValueId z = n.conv(n.node("Div", {n.node("Mul", {y, hard_gate(n, y)}), n.scalar(6)}), 4, 4);
       return n.node("Mul", {z, n.node("Mul", {hard_gate(n, z), n.scalar(1.0f / 6)})});
     },
     {"Conv", "Conv"}},
    {"GeluFromErf",
     [](Network& n, ValueId x) {
       const ValueId gate =
           n.node("Add", {n.node("Erf", {n.node("Div", {x, n.scalar(1.4142135f)})}), n.scalar(1)});
       return n.node("Mul", {n.node("Mul", {x, gate}), n.scalar(0.5f)});
     },
     {"Gelu"}},
    {"MinAndMax",
     [](Network& n, ValueId x) {
       return n.node("Min",
                     {n.node("Max", {n.node("Tanh", {n.conv(x, 4, 4)}), n.scalar(-0.2f)}), n.scalar(0.3f)});
     },
     {"Conv"}},
    {"FunctionAfterClampStays",
     [](Network& n, ValueId x) { return n.node("Sigmoid", {n.node("Relu", {n.conv(x, 4, 4)})}); },
     {"Conv", "Sigmoid"}},
    {"SplitResizeConcat",
     [](Network& n, ValueId x) {
       const auto halves =
           n.node_with_outputs("Split", {n.conv(x, 4, 4), n.ints({1, 3})}, 2, {{"axis", int64_t{1}}});
       const ValueId scales = n.constant(Tensor::of<float>({4}, {1, 1, 2, 3}));
       return n.conv(n.node("Resize", {n.concat({n.conv(halves[1], 3, 2), halves[0]}, 1), kAbsent, scales}),
                     3, 2);
     },
     {"Conv", "Split", "Conv", "Concat", "Resize", "Conv"}},
    {"SqueezeAndExcite",
     [](Network& n, ValueId x) {
       const ValueId mean = n.node("ReduceMean", {x, n.ints({2, 3})}, {{"keepdims", int64_t{0}}});
       const ValueId gate = n.node("Sigmoid", {n.node("Gemm", {mean, n.weights({4, 4}), n.weights({4})})});
       return n.node("Mul", {x, n.reshape(gate, {1, 4, 1, 1})});
     },
     {"ReduceMean", "Conv", "Mul"}},
    {"ChannelShuffle",
     [](Network& n, ValueId x) {
       return n.conv(n.reshape(n.transpose(n.reshape(x, {1, 2, 2, 6, 5}), {0, 2, 1, 3, 4}), {1, 4, 6, 5}), 4,
                     2);
     },
     {"Reshape", "Transpose", "Reshape", "Conv"}},
    {"StyleTransferBlock",
     [](Network& n, ValueId x) {
       const ValueId padded =
           n.node("Pad", {x, n.ints({0, 0, 1, 1, 0, 0, 1, 1})}, {{"mode", std::string("reflect")}});
       const ValueId normal = n.node("InstanceNormalization", {padded, n.weights({4}), n.weights({4})});
       return n.node("PRelu", {normal, n.weights({4, 1, 1})});
     },
     {"Pad", "ReduceMean", "Sub", "Mul", "ReduceMean", "Add", "Sqrt", "Div", "Mul", "Add", "PRelu"}},
    {"SoftmaxAndSlice",
     [](Network& n, ValueId x) {
       return n.node("Slice",
                     {n.node("Softmax", {x}, {{"axis", int64_t{1}}}), n.ints({0, 1}), n.ints({1, 3})});
     },
     {"Softmax", "Slice"}},
    {"NodesThatChangeNothing",
     [](Network& n, ValueId x) {
       const ValueId wide = n.node("Cast", {n.node("Identity", {x})}, {{"to", int64_t{11}}});
       const ValueId whole =
           n.node("Slice", {n.node("CastLike", {wide, x}), n.ints({0}), n.ints({99}), n.ints({2})});
       return n.node("Abs", {n.node("Reshape", {n.node("Flatten", {whole}), n.node("Shape", {x})})});
     },
     {"Abs"}},
    {"LossyCastsStay",
     [](Network& n, ValueId x) {
       return n.node("CastLike", {n.node("Cast", {x}, {{"to", int64_t{6}}}), x});
     },
     {"Cast", "Cast"}},
    {"ACastThatSaturatesStays",
     [](Network& n, ValueId x) {
       ValueId y = n.node("Mul", {x, n.scalar(1000)});
       for (const int64_t to : {5, 1, 2, 1}) y = n.node("Cast", {y}, {{"to", to}});
       return y;
     },
     {"Mul", "Cast", "Cast", "Cast", "Cast"}},
    {"ConcatWithoutAnAxis",
     [](Network& n, ValueId x) {
       return n.node("Concat", {x, x});
     },
     {"Concat"}},
    {"AxesAsAnAttribute",
     [](Network& n, ValueId x) {
       return n.node("ReduceMax", {x}, {{"axes", Ints{1}}});
     },
     {"ReduceMax"}},
    {"ListsOfAnyRank",
     [](Network& n, ValueId x) {
       return n.node("Tile", {x, n.reshape(n.ints({1, 2, 1, 1}), {2, 2})});
     },
     {"Tile"}},
    {"BiasOfAnyRank",
     [](Network& n, ValueId x) {
       return n.node("Sub", {n.windowed("Conv", {x, n.weights({3, 1, 1, 4}), n.weights({3, 1})}, {}),
                             n.weights({3, 1, 1})});
     },
     {"Conv"}},
    {"OneNumberAsABias",
     [](Network& n, ValueId x) {
       return n.node("Sub", {n.windowed("Conv", {x, n.weights({3, 1, 1, 4})}, {}), n.scalar(2)});
     },
     {"Conv"}},
    {"BoundOfAnyRank",
     [](Network& n, ValueId x) {
       return n.node("Clip", {x, n.reshape(n.node("ReduceMean", {x}), Ints(5, 1))});
     },
     {"ReduceMean", "Reshape", "Clip"}},
    {"OneScaleWithManyZeroPoints",
     [](Network& n, ValueId x) {
       const ValueId zeros = n.constant(Tensor::of<int8_t>({4}, {1, 2, 3, 4}));
       return n.node("DequantizeLinear", {n.node("QuantizeLinear", {x, n.scalar(0.1f), zeros}), n.scalar(1)});
     },
     {"Transpose", "QuantizeLinear", "DequantizeLinear", "Transpose"}},
};

class Passes : public ::testing::TestWithParam<Case> {};

TEST_P(Passes, LeaveTheseStepsInChannelsLast) {
  Network net;
  const ValueId x = net.transpose(net.input("x", {1, 6, 5, 4}), {0, 3, 1, 2});
  net.output(net.transpose(GetParam().build(net, x), {0, 2, 3, 1}), "y");
  EXPECT_EQ(steps_of(checked_plan(net.graph()).graph), GetParam().steps);
}

INSTANTIATE_TEST_SUITE_P(, Passes, ::testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

TEST(Products, BecomeOneConvolutionWithBiasActivationAndResidual) {
  Network net;
  const ValueId x = net.input("x", {2, 7, 16});
  const ValueId linear = net.node("Add", {net.weights({16}), net.node("MatMul", {x, net.weights({16, 16})})});
  net.output(net.node("Add", {x, net.node("Relu", {linear})}), "y");
  const Plan plan = checked_plan(net.graph());
  Steps steps = steps_of(plan.graph);
  std::erase(steps, "Reshape");
  EXPECT_THAT(steps, ElementsAre("Conv"));
  EXPECT_EQ(plan.multiply_adds, 2 * 7 * 16 * 16);
}

TEST(Products, KeepEveryOptionOfGemm) {
  Network net;
  const Attributes options{{"transA", int64_t{1}}, {"transB", int64_t{1}}, {"alpha", 0.5f}, {"beta", 2.0f}};
  net.output(net.node("Gemm", {net.input("x", {4, 3}), net.weights({5, 4}), net.weights({3, 1})}, options),
             "y");
  EXPECT_THAT(steps_of(checked_plan(net.graph()).graph), ::testing::Not(::testing::Contains("Gemm")));
}

TEST(Fusion, KeepsATensorThatIsAskedFor) {
  Network net;
  const ValueId conv =
      net.name(net.node("Conv", {net.input("x", {1, 3, 3, 2}), net.weights({2, 1, 1, 2})}), "sum");
  net.output(net.node("Relu", {conv}), "y");
  EXPECT_THAT(steps_of(checked_plan(net.graph(), {"y", "sum"}).graph), ElementsAre("Conv", "Relu"));
  EXPECT_EQ(epilogue_of(checked_plan(net.graph(), {"y"}).graph.nodes.at(0)).activation.min, 0);
}

TEST(Folding, LeavesLargeWeightsUnloadedAndGivesThemEqualKeys) {
  Network net;
  const ValueId weights = net.weights({32, 16, 3, 3});
  int loads = 0;
  Value& value = net.graph().values[weights];
  value.constant = std::make_shared<Constant>(Constant{"weights", [&loads, held = value.constant] {
                                                         ++loads;
                                                         return held->load();
                                                       }});
  const ValueId x = net.input("x", {1, 16, kFreeSide, kFreeSide});
  net.output(net.batch_norm(net.windowed("Conv", {x, net.transpose(weights, {0, 2, 3, 1})}, {}), 32), "y");

  const auto keys = [&](int64_t side) {
    const Graph graph = compile(net.graph(), {{}, {{"x", {1, side, side, 16}, true}}}).graph;
    EXPECT_THAT(steps_of(graph), ElementsAre("Conv", "Transpose"));
    return std::pair(graph.input_of(graph.nodes[0], 1).constant->key,
                     graph.input_of(graph.nodes[0], 2).constant->key);
  };
  EXPECT_EQ(keys(8), keys(9));
  EXPECT_EQ(loads, 0);
}

TEST(Folding, SurvivesAConstantThatDoublesItsRecipeAtEachStep) {
  Network net;
  ValueId constant = net.weights({100});
  for (int i = 0; i < 200; ++i) constant = net.node("Max", {constant, constant});
  net.output(net.node("Add", {net.input("x", {100}), constant}), "y");
  checked_plan(net.graph());
}

}  // namespace
}  // namespace sinew::test
