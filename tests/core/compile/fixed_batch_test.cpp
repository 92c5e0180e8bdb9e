#include "tests/core/compile/checks.h"
#include "tests/core/compile/random_graph.h"

namespace sinew::test {
namespace {

constexpr int kBatch = 4;

Tensor copies_of(const Tensor& item) {
  Shape shape = item.shape();
  shape[0] *= kBatch;
  const Tensor whole({item.dtype(), shape});
  for (int i = 0; i < kBatch; ++i) std::copy_n(item.data(), item.bytes(), whole.part(i, kBatch).data());
  return whole;
}

/// Plans one item of the input `x`, and expects what the model gives for the first of a batch of copies.
Plan checked_item_plan(const Graph& model) {
  Shape shape = model.values[model.find("x")].type.shape;
  shape[0] = 1;
  Plan plan = compile(model, {{}, {{"x", shape}}});
  const Tensor item = random_tensor(shape, 1);
  std::vector<Tensor> actual = evaluate(plan.graph, {{"x", item}}, {});
  if (plan.tail) {
    std::map<std::string, Tensor> boundary;
    for (size_t i = 0; i < actual.size(); ++i)
      boundary[plan.tail->values[plan.tail->inputs[i]].name] = actual[i];
    actual = evaluate(*plan.tail, boundary, {});
  }
  const std::vector<Tensor> expected = evaluate(model, {{"x", copies_of(item)}}, {});
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_LT(relative_error(actual.at(i), expected[i].part(0, kBatch)), 1e-4) << "output " << i;
  return plan;
}

/// Has what exporters write for a known batch: sizes in a Reshape, and a token for each item.
Graph classifier(int64_t items) {
  Network net;
  const ValueId features = net.batch_norm(net.conv(net.input("x", {items, 3, 4, 4}), 3, 8, 3), 8);
  const ValueId token = net.node("Expand", {net.weights({1, 1, 16}), net.ints({items, 1, 16})});
  const ValueId rows = net.concat({token, net.reshape(features, {items, 8, 16})}, 1);
  const ValueId mixed = net.output(net.node("MatMul", {rows, net.weights({16, 5})}), "rows");
  net.output(net.node("Gemm", {net.node("Flatten", {mixed}), net.weights({45, 2})}), "scores");
  return net.graph();
}

TEST(FixedBatch, CostsOneItemNoMoreThanAModelForOne) {
  const Plan plan = checked_item_plan(classifier(kBatch));
  const Plan single = compile(classifier(1), {});
  EXPECT_EQ(steps_of(plan.graph), steps_of(single.graph));
  EXPECT_EQ(plan.multiply_adds, single.multiply_adds);
  EXPECT_EQ(plan.graph.values[plan.graph.outputs[1]].name, "scores");
}

TEST(FixedBatch, StillTakesTheWholeBatchAndNoOtherPartOfIt) {
  checked_plan(classifier(kBatch));
  EXPECT_ERROR(compile(classifier(kBatch), {{}, {{"x", {2, 3, 4, 4}}}}),
               "takes [4, 3, 4, 4], but was given [2, 3, 4, 4]");
}

TEST(FixedBatch, RunsOnCopiesFromTheFirstStepThatMixesItems) {
  Network net;
  const ValueId features = net.conv(net.input("x", {kBatch, 3, 4, 4}), 3, 8);
  net.output(net.node("Softmax", {features}, {{"axis", int64_t{0}}}), "shares");
  net.output(net.node("Add", {features, net.weights({kBatch, 1, 1, 1})}), "numbered");
  EXPECT_EQ(checked_item_plan(net.graph()).multiply_adds, 4 * 4 * 3 * 8);
}

TEST(FixedBatch, GivesOneItemOfWhatDependsOnData) {
  Network net;
  const ValueId rows = net.reshape(net.conv(net.input("x", {kBatch, 3, 4, 4}), 3, 1), {kBatch, 16});
  const ValueId is_kept = net.node("Greater", {net.node("Gather", {rows, net.ints({0})}), net.scalar(0)});
  net.output(net.node("Compress", {rows, net.reshape(is_kept, {16})}, {{"axis", int64_t{1}}}), "kept");
  EXPECT_TRUE(checked_item_plan(net.graph()).tail);
}

TEST(FixedBatch, RefusesAnOutputWhoseItemsCannotBeToldApart) {
  Network net;
  net.output(net.transpose(net.input("x", {kBatch, 8, 2, 2}), {1, 0, 2, 3}), "y");
  EXPECT_ERROR(compile(net.graph(), {{}, {{"x", {1, 8, 2, 2}}}}),
               "fixed batch of 4, but the first side of 'y'");
}

TEST(FixedBatch, UndoesTheBatchOfARandomGraph) {
  int undone = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    const Plan single = compile(random_graph(seed, 10), {});
    const Shape& shape = single.graph.values[single.graph.inputs.at(0)].type.shape;
    const std::optional<Plan> batched = batch(single, kBatch);
    if (!batched || shape.rank() != 4 || shape[0] != 1) continue;
    ++undone;
    EXPECT_EQ(checked_item_plan(batched->graph).multiply_adds, single.multiply_adds);
  }
  EXPECT_GT(undone, 10);
}

}  // namespace
}  // namespace sinew::test
