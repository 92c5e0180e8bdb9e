// Passes trust an operator's traits, so each promise is held against the operator's plain definition.

#include "tests/core/compile/checks.h"

namespace sinew::test {
namespace {

constexpr int kLength = 12;

/// The operator on these constants. Empty if it does not take them.
Tensor result_of(const Operator& op, const std::vector<Tensor>& inputs) try {
  GraphBuilder builder;
  std::vector<ValueId> ids;
  for (const Tensor& input : inputs) ids.push_back(builder.constant(input));
  constexpr int64_t kOnnxFloat = 1;
  builder.output(builder.node(std::string(op.name), ids, {{"to", kOnnxFloat}}), "y");
  return evaluate(builder.graph(), {}, {}).front();
} catch (const Error&) {
  return {};
}

/// The first of some types and counts of inputs that the operator takes.
std::vector<Tensor> inputs_for(const Operator& op) {
  for (const DType dtype : {DType::Float32, DType::Int32, DType::Bool}) {
    for (const unsigned count : {2, 3, 1}) {
      std::vector<Tensor> inputs;
      for (unsigned seed = 1; seed <= count; ++seed) {
        const Tensor numbers = random_tensor({kLength}, seed, -2, 2);
        inputs.push_back(dtype == DType::Float32 ? numbers : numbers.as(DType::Int32).as(dtype));
      }
      if (result_of(op, inputs)) return inputs;
    }
  }
  return {};
}

Tensor number(float value) { return Tensor::of<float>({}, {value}); }

std::vector<Operator> operators_with(bool (*has)(const Traits&)) {
  std::vector<Operator> found;
  std::ranges::copy_if(all_operators(), std::back_inserter(found), has, &Operator::traits);
  EXPECT_FALSE(found.empty());
  return found;
}

TEST(Traits, AnElementwiseOperatorGivesEachPartWhatItGivesThatPartAlone) {
  for (const Operator& op : operators_with([](const Traits& traits) { return traits.elementwise; })) {
    const std::vector<Tensor> inputs = inputs_for(op);
    ASSERT_FALSE(inputs.empty()) << op.name;
    for (int part = 0; part < kLength; ++part) {
      std::vector<Tensor> alone;
      for (const Tensor& input : inputs) alone.push_back(input.part(part, kLength));
      EXPECT_EQ(relative_error(result_of(op, alone), result_of(op, inputs).part(part, kLength)), 0)
          << op.name;
    }
  }
}

TEST(Traits, ACommutativeOperatorTakesItsInputsInEitherOrder) {
  for (const Operator& op : operators_with([](const Traits& traits) { return traits.commutative; })) {
    const std::vector<Tensor> in = inputs_for(op);
    EXPECT_EQ(relative_error(result_of(op, {in.at(1), in.at(0)}), result_of(op, in)), 0) << op.name;
  }
}

TEST(Traits, ANeutralOrMissingSecondInputChangesNothing) {
  const Tensor x = random_tensor({3, 4}, 1);
  for (const Operator& op : operators_with([](const Traits& traits) { return traits.neutral.has_value(); }))
    EXPECT_EQ(relative_error(result_of(op, {x, number(op.traits.neutral.value_or(NAN))}), x), 0) << op.name;
  for (const Operator& op : operators_with([](const Traits& traits) { return traits.variadic; }))
    EXPECT_EQ(relative_error(result_of(op, {x}), x), 0) << op.name;
}

TEST(Traits, AnAffineOperatorOnlyShiftsOrOnlyScales) {
  for (const Operator& op :
       operators_with([](const Traits& traits) { return traits.affine != AffineRole::No; })) {
    const auto at = [&](float x) { return result_of(op, {number(x), number(4)}).number(0); };
    EXPECT_EQ(at(3), op.traits.affine == AffineRole::Shifts ? at(0) + 3 : at(1) * 3) << op.name;
  }
}

TEST(Traits, AnActivationComputesWhatItsOperatorDoes) {
  const Tensor x = random_tensor({100}, 1, -5, 5);
  for (const Operator& op :
       operators_with([](const Traits& traits) { return traits.activation != nullptr; })) {
    for (const Attributes& attributes : {Attributes{}, Attributes{{"alpha", 0.3f}, {"beta", 0.6f}}}) {
      GraphBuilder builder;
      std::vector<ValueId> inputs{builder.input("x", x.shape())};
      if (op.most_inputs > 1) inputs.push_back(builder.scalar(0.5f));
      builder.output(builder.node(std::string(op.name), inputs, attributes), "y");
      const Graph& graph = builder.graph();
      const Tensor actual(x.type());
      std::ranges::transform(x.values<float>(), actual.data<float>(),
                             activation_of(graph, graph.nodes[0]).value_or(Activation{}));
      EXPECT_LT(relative_error(actual, evaluate(graph, {{"x", x}}, {})[0]), 1e-6) << op.name;
    }
  }
}

TEST(Traits, AClampByComputedBoundsIsNoActivation) {
  GraphBuilder builder;
  builder.node("Clip", {builder.input("x", {4}), builder.scalar(0), builder.input("high", {})});
  EXPECT_FALSE(activation_of(builder.graph(), builder.graph().nodes[0]));
}

TEST(Traits, OfAnUnknownOperatorPromiseNothing) {
  const Node node{"Decode"};
  EXPECT_FALSE(works_by_element({}, node));
  EXPECT_FALSE(working_axes({}, node));
  EXPECT_EQ(multiply_adds({}, node), 0);
}

}  // namespace
}  // namespace sinew::test
