#include <glib.h>

#include <cmath>
#include <set>

#include "backends/gpu/backend.h"
#include "backends/gpu/context.h"
#include "backends/modules.h"
#include "core/ops/operator.h"
#include "tests/backends/cuda/support.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/backends/support/operator_cases.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

std::shared_ptr<gpu::Device> open_with_tensor_cores() {
  g_setenv("SINEW_CUDA_TENSOR_CORES", "1", true);
  auto device = load_driver("cuda").open(0);
  g_unsetenv("SINEW_CUDA_TENSOR_CORES");
  return device;
}

const BackendOptions kHalves{.precision = Precision::Fp16};

/// Notes in the tuner's cache that the tactic is fastest wherever it fits, and says in how many steps.
int choose_everywhere(gpu::Context& context, const Plan& plan, const gpu::Tactic& tactic) {
  const gpu::LoweredPlan lowered = gpu::lower(plan, context.precision);
  std::set<std::string> keys;
  for (const gpu::Step& step : lowered.steps) {
    const gpu::Problem problem{step, lowered.blocks};
    if (step.tiling && gpu::fits(context.target, problem, tactic)) keys.insert(problem.key());
  }
  for (const std::string& key : keys) context.tuning.add(key, {tactic, true});
  return static_cast<int>(keys.size());
}

struct Layer {
  const char* op;
  /// Outputs, height, width and inputs.
  Shape weights;
  Attributes attributes = {};
  bool has_residual = false;
};

/// A network's input and outputs are floats, so the layer goes between two others.
Example sandwich(const Layer& layer) {
  Example e;
  const auto apply = [&](const char* op, ValueId x, const Shape& shape, const Attributes& attributes = {}) {
    const float limit = 2 / std::sqrt(static_cast<float>(shape.count()) / shape[0]);
    return e.node(op,
                  {x, e.constant(random_tensor(shape, shape.count(), -limit, limit)), e.weights({shape[0]})},
                  attributes);
  };
  const ValueId x = apply("Conv", e.in({2, 9, 11, 3}), {layer.weights[3], 1, 1, 3});
  ValueId y = e.node("Relu", {apply(layer.op, x, layer.weights, layer.attributes)});
  if (layer.has_residual) y = e.node("Add", {y, x});
  e.output(apply("Conv", y, {7, 1, 1, layer.weights[0]}), "result");
  return e;
}

TEST_F(AnyCuda, TensorCoresMatchTheDefinitionOfConvolution) {
  const std::shared_ptr<gpu::Device> device = open_with_tensor_cores();
  ASSERT_FALSE(device->own_convolutions().empty()) << "tensor cores need sm_70";
  gpu::Context context(device, kHalves, std::nullopt);
  for (const Layer& layer :
       {Layer{"Conv", {3, 1, 1, 5}},
        {"Conv", {131, 1, 1, 70}},
        {"Conv", {64, 1, 1, 64}, {}, true},
        {"Conv", {37, 3, 3, 10}, {{"strides", Ints{2, 1}}, {"pads", Ints{1, 0, 2, 1}}}},
        {"Conv", {18, 3, 2, 18}, {{"dilations", Ints{2, 2}}, {"pads", Ints{2, 1, 2, 1}}}, true},
        {"ConvTranspose", {9, 3, 3, 13}, {{"strides", Ints{2, 2}}}}}) {
    Example example = sandwich(layer);
    const Tensor expected = evaluate(example.graph(), example.inputs(), {"result"}).at(0);
    for (int own = 1; own <= std::ssize(device->own_convolutions()); ++own) {
      SCOPED_TRACE(concat(layer.op, " ", layer.weights, ", kernel ", own));
      const int steps = choose_everywhere(context, compile(example.graph(), {}), {.own = own});
      GuardedRun run(*gpu::make_backend(device, kHalves), example.graph(), example.inputs());
      EXPECT_LE(relative_error(run.run().at(0), expected), 3e-3);
      const std::vector<StepTime> profile = run.executable().profile(run.inputs(), run.outputs());
      EXPECT_EQ(std::ranges::count(profile, "conv_tensor_core", &StepTime::kernel), std::max(steps, 1));
    }
  }
}

TEST_F(OnStandIn, TensorCoresAreOffUnlessAskedForAndNeedVolta) {
  EXPECT_THAT(load_driver("cuda").open(0)->own_convolutions(), testing::IsEmpty());
  EXPECT_THAT(open_with_tensor_cores()->own_convolutions(), testing::SizeIs(2));
  driver.pose_as("tx2");
  EXPECT_THAT(open_with_tensor_cores()->own_convolutions(), testing::IsEmpty());
}

}  // namespace
}  // namespace sinew::test
