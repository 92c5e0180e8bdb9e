// What ONNX's own cases leave out: Sinew's additions, bad nodes, and the promises made to back ends.

#include "core/ops/operator.h"

#include <cmath>

#include "core/ops/element_type.h"
#include "core/ops/epilogue.h"
#include "core/ops/window.h"
#include "tests/support/data.h"
#include "tests/support/graph_builder.h"

namespace sinew {
namespace {

using test::GraphBuilder;
using test::random_tensor;
using test::relative_error;

Tensor floats(const Shape& shape, const Floats& values) { return Tensor::of(shape, values); }
Tensor floats(const Floats& values) { return floats({std::ssize(values)}, values); }
Tensor ints(const Ints& values) { return Tensor::of({std::ssize(values)}, values); }
Tensor int32s(const Ints& values) { return ints(values).as(DType::Int32); }
Tensor zeros(const Shape& shape) { return Tensor({DType::Float32, shape}); }

struct Call {
  std::string op;
  std::vector<Tensor> inputs;
  Attributes attributes;

  Graph graph() const {
    GraphBuilder b;
    std::vector<ValueId> ids;
    for (const Tensor& input : inputs) ids.push_back(input ? b.constant(input) : kAbsent);
    b.output(b.node(op, ids, attributes), "y");
    return b.graph();
  }
  Tensor run() const { return evaluate(graph(), {}, {"y"})[0]; }
};

TEST(Operators, GiveKnownResults) {
  const float nan = std::nanf("");
  const Tensor none;
  const std::vector<std::pair<Call, Tensor>> cases{
      {{"FloorDiv", {int32s({7, -7, 7, -8}), int32s({2, 2, -2, 2})}}, int32s({3, -4, -4, -4})},
      {{"FloorDiv", {floats({7, -7}), floats({2})}}, floats({3, -4})},
      {{"SquaredDifference", {floats({2, 1}, {1, 2}), floats({0, 5})}}, floats({2, 2}, {1, 16, 4, 9})},
      {{"Div", {ints({INT64_MIN, -7}), ints({-1, 2})}}, ints({INT64_MIN, -3})},
      {{"Mod", {ints({INT64_MIN, -7}), ints({-1, 2})}}, ints({0, 1})},
      {{"Add", {int32s({INT32_MAX}), int32s({1})}}, int32s({INT32_MIN})},
      {{"Cast", {floats({nan, 1e20f, -1e20f, -1.9f})}, {{"to", onnx_element_type(DType::Int32)}}},
       int32s({0, INT32_MAX, INT32_MIN, -1})},
      {{"TopK", {floats({1, 3, nan, 3, 2}), ints({3})}}, floats({nan, 3, 3})},
      {{"Slice", {ints({0, 1, 2, 3}), ints({INT64_MAX}), ints({INT64_MIN}), none, ints({INT64_MIN})}},
       ints({3})},
      {{"Pad", {ints({1, 2, 3}), ints({5, -1})}, {{"mode", "reflect"}}}, ints({2, 1, 2, 1, 2, 1, 2})},
      {{"Pad", {ints({1, 2, 3}), ints({-4, 3})}}, ints({0, 0})},
      {{"Pad", {ints({1, 2, 3}), ints({1, 2})}, {{"mode", "wrap"}}}, ints({3, 1, 2, 3, 1, 2})},
      {{"GatherND", {floats({2, 2}, {1, 2, 3, 4}), int32s({1, 0}).reshaped({1, 2})}}, floats({3})},
      {{"ReduceSum", {zeros({2, 0}), ints({1})}}, floats({2, 1}, {0, 0})},
      {{"ReduceMax", {ints({0, 1, 0}).as(DType::Bool)}}, ints({1}).as(DType::Bool)},
      {{"Resize",
        {floats({0, 1, 2, 3, 4}), none, floats({0.6f})},
        {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}}},
       floats({0, 1, 3})},
      {{"Resize",
        {floats({0, 4, 0, 8}), none, none, ints({2})},
        {{"mode", "linear"}, {"antialias", int64_t{1}}}},
       floats({1.5f, 4.5f})},
      {{"MaxPool",
        {floats({1, 1, 2, 1}, {1, 2})},
        {{"kernel_shape", Ints{1 << 28, 1 << 28}}, {"auto_pad", "SAME_UPPER"}}},
       floats({1, 1, 2, 1}, {2, 2})},
      {{"Gelu", {floats({-1, 2})}}, floats({-0.15865525f, 1.9544997f})},
      {{"Mish", {floats({-1, 100})}}, floats({-0.30340146f, 100})},
      {{"GroupNormalization",
        {floats({1, 4, 1}, {1, 3, 10, 30}), floats({1, 2, 3, 4}), floats({0, 0, 0, 1})},
        {{"num_groups", int64_t{2}}, {"epsilon", 0.0f}}},
       floats({1, 4, 1}, {-1, 2, -3, 5})},
      {{"DeformConv",
        {floats({1, 1, 1, 2}, {2, 4}), floats({1, 1, 1, 1}, {10}), floats({1, 2, 1, 2}, {0, 0.5f, 0.5f, 0})}},
       floats({1, 1, 1, 2}, {30, 20})},
  };
  for (const auto& [call, expected] : cases) {
    const Tensor result = call.run();
    EXPECT_EQ(result.type(), expected.type()) << call.op;
    EXPECT_LE(relative_error(result, expected), is_float(expected.dtype()) ? 1e-6 : 0) << call.op;
  }
}

TEST(Operators, NameTheFaultInABadNode) {
  const Tensor image = zeros({1, 4, 4, 2});
  const Tensor none;
  const std::vector<std::pair<Call, const char*>> cases{
      {{"Frobnicate", {image}}, "unsupported operator Frobnicate"},
      {{"Add", {zeros({2}), zeros({3})}}, "[2] and [3] do not broadcast"},
      {{"Add", {zeros({2}), ints({1})}}, "must hold float32"},
      {{"Add", {zeros({2}), none}}, "lacks its input 1"},
      {{"Div", {ints({1}), ints({0})}}, "division by zero"},
      {{"Gather", {zeros({3}), ints({3})}}, "index 3 is outside"},
      {{"GatherND", {zeros({3}), ints({-4})}}, "index -4 is outside"},
      {{"ScatterElements", {zeros({3}), ints({9}), zeros({1})}}, "index 9 is outside"},
      {{"Reshape", {image, ints({5, -1})}}, "cannot reshape"},
      {{"Transpose", {zeros({2, 2})}, {{"perm", Ints{0, 0}}}}, "listed twice"},
      {{"Concat", {zeros({2, 2}), zeros({2})}}, "cannot join"},
      {{"Split", {zeros({4}), ints({5})}}, "cannot split"},
      {{"Expand", {zeros({1}), ints({1 << 30, 1 << 30, 1 << 30})}}, "over the limit"},
      {{"Abs", {image, image}}, "2 inputs, but it takes at most 1"},
      {{"Gemm", {zeros({1, 1}), ints({1}).reshaped({1, 1})}}, "must hold float32"},
      {{"Conv", {image, zeros({1, 3, 3, 5})}}, "do not fit"},
      {{"Conv", {image, zeros({1, 5, 5, 2})}}, "does not fit"},
      {{"Conv", {image, zeros({1, 1, 1, 2})}, {{"strides", Ints{0, 1}}}}, "strides cannot be 0"},
      {{"MaxPool", {image}}, "kernel_shape"},
      {{"Resize", {zeros({4}), none, floats({-1})}}, "cannot resize"},
      {{"Resize", {zeros({4}), none, floats({0.6f})}, {{"coordinate_transformation_mode", "align_corners"}}},
       "fractional size"},
      {{"TopK", {zeros({3}), ints({4})}}, "top 4 of 3"},
      {{"Range", {ints({0}), ints({5}), ints({0})}}, "step cannot be 0"},
      {{"Einsum", {zeros({2})}, {{"equation", "ij->j"}}}, "does not fit"},
  };
  for (const auto& entry : cases) {
    EXPECT_ERROR(entry.first.run(), entry.second);
    EXPECT_ERROR(entry.first.run(), entry.first.op);
  }
}

TEST(Operators, AreListedOnce) {
  for (const Operator& op : all_operators()) EXPECT_EQ(find_operator(op.name), &op) << op.name;
}

TEST(Operators, TellWhenAShapeDependsOnData) {
  for (const std::string op : {"Reshape", "TopK", "Compress", "NonZero"}) {
    GraphBuilder b;
    b.node(op, {b.input("x", {4}), b.input("n", {1}, DType::Int64)});
    b.graph().nodes[0].inputs.resize(find_operator(op)->most_inputs);
    EXPECT_THROW(find_operator(op)->infer(b.graph(), b.graph().nodes[0]), DataDependentShape) << op;
  }
}

TEST(Operators, RunAgainWithoutKeepingTheirTensors) {
  GraphBuilder b;
  b.node("ReduceSum", {b.input("x", {3}, DType::Int32)});
  const Kernel kernel = find_operator("ReduceSum")->bind(b.graph(), b.graph().nodes[0]);
  const std::array sum{int32s({99})};
  for (const int64_t k : {1, 2}) {
    const std::array x{int32s({k, k, k})};
    kernel(x, sum);
    EXPECT_EQ(sum[0].number(0), 3 * k);
    EXPECT_EQ(x[0].storage().use_count(), 1);
  }
}

TEST(Epilogue, EqualsTheSeparateNodes) {
  GraphBuilder b;
  const ValueId x = b.input("x", {2, 5, 6, 12});
  const ValueId weights = b.weights({12, 3, 3, 6});
  const ValueId bias = b.weights({12});
  const Attributes window{{"group", int64_t{2}}, {"auto_pad", "SAME_UPPER"}};
  const ValueId activated = b.node("HardSwish", {b.node("Conv", {x, weights, bias}, window)});
  b.output(b.node("Relu", {b.node("Add", {activated, x})}), "separate");
  b.output(b.node("Conv", {x, weights, bias, x}, window), "fused");
  const Epilogue epilogue{{.function = Activation::Function::HardSwish}, {.min = 0}};
  set_epilogue(b.graph().nodes.back(), epilogue);

  EXPECT_EQ(epilogue_of(b.graph().nodes.back()).activation, epilogue.activation);
  const auto results = evaluate(b.graph(), {{"x", random_tensor({2, 5, 6, 12}, 1)}}, {});
  EXPECT_LT(relative_error(results[1], results[0]), 1e-6);
}

TEST(Window, WorksOutPadding) {
  const auto x_axis = [](const std::string& op, Attributes attributes) {
    attributes.insert({{"strides", Ints{2, 2}}, {"kernel_shape", Ints{3, 3}}});
    const Graph graph = Call{op, {zeros({1, 6, 6, 1}), zeros({1, 3, 3, 1})}, attributes}.graph();
    const WindowAxis axis = window_of(graph, graph.nodes[0]).x;
    return Ints{axis.output, axis.pad_before, axis.pad_after};
  };
  EXPECT_EQ(x_axis("Conv", {{"auto_pad", "SAME_UPPER"}}), (Ints{3, 0, 1}));
  EXPECT_EQ(x_axis("Conv", {{"auto_pad", "SAME_LOWER"}}), (Ints{3, 1, 0}));
  EXPECT_EQ(x_axis("MaxPool", {{"ceil_mode", int64_t{1}}}), (Ints{3, 0, 0}));
  EXPECT_EQ(x_axis("ConvTranspose", {{"auto_pad", "SAME_UPPER"}}), (Ints{12, 0, 1}));
}

TEST(ResizeTaps, EqualTheOperator) {
  const Tensor x = random_tensor({7}, 2);
  for (const std::string mode : {"nearest", "linear", "cubic"}) {
    for (const std::string mapping : {"half_pixel", "align_corners", "asymmetric"}) {
      const Call call{
          "Resize", {x, {}, {}, ints({17})}, {{"mode", mode}, {"coordinate_transformation_mode", mapping}}};
      const Graph graph = call.graph();
      Floats mixed;
      for (const ResizeTap& tap : resize_taps(graph, graph.nodes[0], 0))
        mixed.push_back(std::lerp(x.data<float>()[tap.first], x.data<float>()[tap.second], tap.weight));
      EXPECT_TRUE(mode == "cubic" ? mixed.empty() : relative_error(floats(mixed), call.run()) < 1e-6)
          << mode << ' ' << mapping;
    }
  }
}

TEST(Resize, ShrinksBeforeItEnlarges) {
  constexpr int64_t kSide = 1 << 16;
  const Graph graph = Call{"Resize", {zeros({kSide, 1}), {}, {}, ints({1, kSide})}}.graph();
  EXPECT_EQ(evaluate(graph, {}, {}, {.operations = 1e6, .bytes = 1e7})[0].shape(), (Shape{1, kSide}));
}

TEST(Evaluate, RunsOnlyWhatTheOutputsNeed) {
  GraphBuilder b;
  const ValueId shared = b.input("b", {1});
  b.output(b.node("Add", {b.input("a", {1}), shared}), "x");
  b.output(b.node("Add", {shared, b.input("c", {1})}), "y");
  const std::map<std::string, Tensor> inputs{{"a", floats({1})}, {"b", floats({2})}};

  EXPECT_EQ(evaluate(b.graph(), inputs, {"x"})[0].number(0), 3);
  EXPECT_ERROR(evaluate(b.graph(), inputs, {"y"}), "input 'c' is needed");
  EXPECT_ERROR(evaluate(b.graph(), inputs, {"z"}), "no tensor is named 'z'");
}

}  // namespace
}  // namespace sinew
