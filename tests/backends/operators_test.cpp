#include "core/ops/operator.h"
#include "tests/backends/configurations.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/backends/support/operator_cases.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

class Operators : public testing::TestWithParam<std::tuple<Configuration, OperatorCase>> {};

TEST_P(Operators, MatchTheirDefinitions) {
  const auto& [configuration, operator_case] = GetParam();
  Backend& backend = configuration.backend();
  const double tolerance = backend.info().precision == Precision::Fp16 ? 1e-2 : 2e-5;
  Example example = operator_case.example();
  GuardedRun run(backend, example.graph(), example.inputs());

  const std::vector<std::string> names = run.output_names();
  const std::vector<Tensor> expected = evaluate(example.graph(), example.inputs(), names);
  const std::vector<Tensor> first = run.run();
  const std::vector<Tensor> second = run.run();
  for (size_t i = 0; i < names.size(); ++i) {
    EXPECT_EQ(first[i].type(), expected[i].type()) << names[i];
    EXPECT_LE(relative_error(first[i], expected[i]), is_float(first[i].dtype()) ? tolerance : 0) << names[i];
    EXPECT_TRUE(same_bytes(first[i], second[i])) << names[i] << " changed in the second run";
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Operators, testing::Combine(testing::ValuesIn(configurations()), testing::ValuesIn(operator_cases())),
    [](const auto& test) { return std::get<0>(test.param).name + "_" + std::get<1>(test.param).name; });

class HostMemory : public testing::TestWithParam<Configuration> {};

TEST_P(HostMemory, RunningOutOfItIsAnErrorThatSaysSo) {
  Example e;
  e.output(e.node("Conv", {e.in({1, 2, 2, 3}), e.weights({4, 1, 1, 3})}), "out");
  const auto plan = std::make_shared<Plan>(compile(e.graph(), {}));
  for (Value& value : plan->graph.values) {
    if (!value.constant) continue;
    value.constant =
        std::make_shared<Constant>(Constant{Constant::new_key(), []() -> Tensor { throw std::bad_alloc(); }});
  }
  EXPECT_ERROR(GetParam().backend().prepare(plan), "memory while preparing the model for ");
}

INSTANTIATE_TEST_SUITE_P(, HostMemory, testing::ValuesIn(configurations()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sinew::test
