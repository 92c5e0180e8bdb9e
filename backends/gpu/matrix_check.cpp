#include "backends/gpu/matrix_check.h"

#include <glib.h>

#include "backends/gpu/shaders.h"
#include "backends/gpu/trial.h"
#include "backends/gpu/vendors.h"

namespace sinew::gpu {
namespace {

/// Kernels of one kind differ only in shape, activation and types. One of each kind is checked, the lightest.
std::map<std::string, Problem> lightest_of_each_kind(const Context& context, const LoweredPlan& plan) {
  std::map<std::string, Problem> kinds;
  for (const Step& step : plan.steps) {
    const Problem problem{step, plan.blocks};
    const Tactic tactic = context.tactic_for(problem);
    if (!tactic.uses_matrices()) continue;
    const std::string kind = launch_of(context.target, problem, tactic).description;
    if (const auto found = kinds.find(kind); found != kinds.end() && problem.work() < found->second.work())
      kinds.erase(found);
    kinds.emplace(kind, problem);
  }
  return kinds;
}

/// What is wrong with the problem's kernel on matrices. Empty if nothing is.
std::string fault_in(Context& context, const Problem& problem) {
  Trial trial(context, problem);
  const std::vector<float> expected =
      trial.result_of(trial.commands_for(plainest_tactic(*problem.step.tiling)));
  try {
    const std::vector<float> actual = trial.result_of(trial.commands_for(context.tactic_for(problem)));
    return trial.matches(actual, expected) ? "" : "its result differs from the plain kernel's";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

void check_matrices(Context& context, const LoweredPlan& plan) {
  const std::map<std::string, Problem> kinds = lightest_of_each_kind(context, plan);
  if (kinds.empty()) return;
  const std::string prefix =
      "matrices-" + digest(program_text({.file = "conv_matrix.kernel"}, context.target.traits.prelude));
  std::string fault = context.cache.read(prefix + "-failed");
  for (const auto& [kind, problem] : kinds) {
    const std::string passed = concat(prefix, "-", digest(kind));
    if (!fault.empty() || !context.cache.read(passed).empty()) continue;
    if (const std::string found = fault_in(context, problem); found.empty()) {
      context.cache.write(passed, "passed");
    } else {
      fault = concat("'", kind, "' failed its check: ", found);
      context.cache.write(prefix + "-failed", fault);
    }
  }
  if (fault.empty() || !context.stop_using_matrices()) return;
  g_log("Sinew", G_LOG_LEVEL_WARNING, "%s: its %s are not used, because the kernel %s",
        context.label().c_str(),
        context.target.traits.backend == "cuda" ? "tensor cores" : "cooperative matrices", fault.c_str());
}

}  // namespace sinew::gpu
