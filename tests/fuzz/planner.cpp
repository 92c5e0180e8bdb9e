// Plans a decoded graph and, where the work is small, runs it on the reference operators and on the CPU. The
// model as written is the oracle: what it can run must plan, and give the same types.

#include <random>

#include "backends/cpu/backend.h"
#include "core/compile/plan_cost.h"
#include "core/compile/prune.h"
#include "core/ops/operator.h"
#include "tests/fuzz/choices.h"
#include "tests/fuzz/graph_decoder.h"
#include "tests/fuzz/target.h"
#include "tests/support/graph_builder.h"

namespace sinew::fuzz {
namespace {

constexpr Cost kSmall{.operations = 200'000, .bytes = 1 << 20};
constexpr size_t kSeeds = 60;

using Results = std::vector<Tensor>;

void require_of_plan(bool holds, const std::string& promise) {
  if (!holds) throw std::logic_error("the planner broke a promise: " + promise);
}

Tensor sample(const TensorType& type) {
  require_within_tensor_limit(type);
  require_within({.operations = static_cast<double>(type.shape.count())}, kSmall);
  const Tensor numbers({DType::Float32, type.shape});
  for (int64_t i = 0; i < numbers.count(); ++i)
    numbers.data<float>()[i] = static_cast<float>(i * 7 % 11 - 3) / 2;
  return numbers.as(type.dtype);
}

std::optional<Results> run_as_written(const PlanningCase& wanted) try {
  const Graph graph = prune(wanted.model, wanted.request.outputs);
  std::map<std::string, Tensor> inputs;
  for (const auto& [name, type] : wanted.input_types) inputs[name] = sample(type);
  return evaluate(graph, inputs, {}, kSmall);
} catch (const Error&) {
  return std::nullopt;
}

Results finish(const Plan& plan, const Results& head) {
  if (!plan.tail) return head;
  std::map<std::string, Tensor> inputs;
  for (size_t i = 0; i < head.size(); ++i) inputs[plan.tail->values[plan.tail->inputs[i]].name] = head[i];
  return evaluate(*plan.tail, inputs, {}, kSmall);
}

Results run_plainly(const Plan& plan) {
  std::map<std::string, Tensor> inputs;
  for (const ValueId id : plan.graph.inputs)
    inputs[plan.graph.values[id].name] = sample(plan.graph.values[id].type);
  const Results head = evaluate(plan.graph, inputs, {});
  for (size_t i = 0; i < head.size(); ++i)
    require_of_plan(head[i].type() == plan.graph.values[plan.graph.outputs[i]].type,
                    "a plan states its outputs' types");
  return finish(plan, head);
}

void run_on_cpu(const Plan& plan) {
  static const std::shared_ptr<Backend> cpu = cpu::open_backend({.threads = 1, .precision = Precision::Fp32});
  Results inputs;
  Results outputs;
  for (const ValueId id : plan.graph.inputs) inputs.push_back(sample(plan.graph.values[id].type));
  for (const ValueId id : plan.graph.outputs) outputs.emplace_back(plan.graph.values[id].type);
  cpu->prepare(std::make_shared<Plan>(plan))->run(inputs, outputs);
}

/// Whether no pass may change how the model rounds, which any later node could magnify.
bool rounds_alike(const PlanningCase& wanted) {
  const auto is_exact = [](const Node& node) {
    const std::string_view op = node.op;
    return traits_of(node).view || op.starts_with("Gather") || op.starts_with("Cast") ||
           op.ends_with("uantizeLinear") ||
           is_one_of(op,
                     {"Transpose", "Concat",  "Split",  "Slice", "Pad",       "Tile",    "Expand",
                      "Shape",     "MaxPool", "ArgMax", "TopK",  "ReduceMax", "Where",   "If",
                      "Equal",     "Less",    "Add",    "Sub",   "Sum",       "Mul",     "Max",
                      "Min",       "Relu",    "PRelu",  "Neg",   "Abs",       "NonZero", "ConstantOfShape"});
  };
  return std::ranges::all_of(wanted.model.nodes, is_exact) &&
         std::ranges::none_of(wanted.request.inputs, &InputBinding::moved_channels_last);
}

Plan plan_for(const PlanningCase& wanted, bool must_succeed) try {
  return compile(wanted.model, wanted.request);
} catch (const Error& error) {
  // Both branches of an If must be valid if the choice depends on an input.
  const bool has_branches = std::ranges::count(wanted.model.nodes, "If", &Node::op) > 0;
  require_of_plan(!must_succeed || has_branches, concat("a model that runs also plans, but: ", error.what()));
  throw;
}

void run_planner(std::string_view input) {
  const PlanningCase wanted = decode_planning_case(input);
  const std::optional<Results> expected = wanted.request_fits ? run_as_written(wanted) : std::nullopt;
  const Plan plan = plan_for(wanted, expected.has_value());
  const std::optional<Plan> batched = batch(plan, wanted.items);
  if (!cost_of(plan.graph).fits(kSmall)) return;

  run_on_cpu(plan);
  const Results actual = run_plainly(plan);
  const bool is_exact = rounds_alike(wanted);
  for (size_t i = 0; expected && i < actual.size(); ++i) {
    const Tensor& result = (*expected)[i];
    if (is_exact || !plan.tail)
      require_of_plan(actual[i].type() == result.type(),
                      concat("output ", i, " is ", result.type(), ", not ", actual[i].type()));
    if (is_exact)
      require_of_plan(test::relative_error(actual[i], result) == 0,
                      concat("output ", i, " keeps its numbers"));
  }
  if (batched && cost_of(batched->graph).fits(kSmall)) run_on_cpu(*batched);
}

/// Any bytes are a graph, so the seeds are random ones that run.
std::vector<std::string> planner_seeds() {
  std::minstd_rand random;
  std::vector<std::string> found;
  while (found.size() < kSeeds) {
    std::string bytes(40 + random() % 200, 0);
    for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
    if (accepts({"planner", run_planner}, bytes)) found.push_back(bytes);
  }
  return found;
}

}  // namespace

extern const Target kPlanner{"planner", run_planner, planner_seeds};

}  // namespace sinew::fuzz
