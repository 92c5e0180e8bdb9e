#include "backends/gpu/task.h"

namespace sinew::gpu {
namespace {

// However small the budget, an inference must end.
constexpr double kMaxParts = 256;

Command part_of(const Task& task, int64_t first_group, int64_t groups) {
  Command command = task.command;
  if (auto* dispatch = std::get_if<Dispatch>(&command)) {
    dispatch->parameters[0] = first_group;
    dispatch->groups[0] = groups;
  }
  return command;
}

}  // namespace

Task make_task(Context& context, const Problem& problem, const Tactic& tactic,
               std::vector<Binding> bindings) {
  const Step& step = problem.step;
  const Launch launch = launch_of(context.target, problem, tactic);
  Dispatch dispatch{context.program(launch.kernel), std::move(bindings), {0}};
  std::ranges::copy(problem.parameters(), std::back_inserter(dispatch.parameters));
  return {step.name,      launch.description,  step.multiply_adds,
          problem.work(), std::move(dispatch), launch.groups};
}

std::vector<Slice> cut_into_slices(std::span<const Task> tasks, const Limits& limits,
                                   std::span<const double> costs, double budget) {
  std::vector<Slice> slices(1);
  double spent = 0;
  for (size_t index = 0; index < tasks.size(); ++index) {
    const Task& task = tasks[index];
    const double cost = costs.empty() ? 0 : costs[index];
    const auto parts = static_cast<int64_t>(std::clamp(std::ceil(cost / budget), 1.0, kMaxParts));
    const int64_t most = std::min<int64_t>(divide_up(task.groups, parts), limits.group_count);
    for (int64_t first = 0; first < task.groups; first += most) {
      const int64_t groups = std::min(most, task.groups - first);
      const double share = cost * static_cast<double>(groups) / static_cast<double>(task.groups);
      if (spent > 0 && spent + share > budget) {
        slices.emplace_back();
        spent = 0;
      }
      slices.back().commands.push_back(part_of(task, first, groups));
      slices.back().tasks.push_back(index);
      spent += share;
    }
  }
  return slices;
}

}  // namespace sinew::gpu
