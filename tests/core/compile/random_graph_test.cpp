#include "tests/core/compile/random_graph.h"

#include "tests/core/compile/checks.h"
#include "tests/support/environment.h"

namespace sinew::test {
namespace {

constexpr int kLength = 10;

unsigned graph_count() { return number_from("SINEW_TEST_GRAPHS", 300); }

TEST(RandomGraphs, GiveTheSameResultsOnceCompiled) {
  for (unsigned seed = 0; seed < graph_count(); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    checked_plan(random_graph(seed, kLength));
  }
}

TEST(RandomGraphs, GiveEachItemsOwnResultsInABatch) {
  constexpr int kItems = 3;
  unsigned batched_count = 0;
  for (unsigned seed = 0; seed < graph_count(); ++seed) {
    const Plan plan = compile(random_graph(seed, kLength), {});
    const std::optional<Plan> batched = batch(plan, kItems);
    if (!batched) continue;
    ++batched_count;
    const auto inputs = random_inputs(batched->graph);
    const std::vector<Tensor> joined = evaluate(batched->graph, inputs, {});
    for (int item = 0; item < kItems; ++item) {
      const std::vector<Tensor> own = evaluate(plan.graph, {{"x", inputs.at("x").part(item, kItems)}}, {});
      for (size_t i = 0; i < own.size(); ++i) {
        ASSERT_LT(relative_error(joined[i].part(item, kItems), own[i]), 1e-5) << "seed " << seed;
      }
    }
  }
  EXPECT_GT(batched_count, graph_count() / 4);
}

}  // namespace
}  // namespace sinew::test
