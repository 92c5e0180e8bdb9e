#include "backends/race.h"

#include <glib.h>

#include "backends/gpu/disk_cache.h"

namespace sinew {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kLeastRuns = 3;
constexpr int kMostRuns = 30;
// Long enough for a GPU to raise its clock.
constexpr std::chrono::milliseconds kMeasuringTime{400};

/// Speed depends on the operators, their connections and shapes, not on the file or the numbers in it.
std::string key_of(const std::vector<Contender>& contenders, const Graph& graph) {
  std::string text = SINEW_VERSION;
  for (const Contender& contender : contenders) text += "\n" + contender.identity;
  for (const Node& node : graph.nodes) {
    text += concat("\n", node.op, " ", join(node.inputs));
    for (const auto& [name, value] : node.attributes) text += " " + name;
  }
  text += "\n" + join(graph.outputs);
  for (const Value& value : graph.values) text += concat("\n", value.type);
  return gpu::digest(text);
}

std::vector<Tensor> zeros_for(const Graph& graph, const std::vector<ValueId>& values) {
  std::vector<Tensor> tensors;
  for (const ValueId value : values) tensors.emplace_back(graph.values[value].type);
  return tensors;
}

Clock::duration median_time(Backend& backend, const std::shared_ptr<const Plan>& plan) {
  const std::unique_ptr<Executable> executable = backend.prepare(plan);
  const std::vector<Tensor> inputs = zeros_for(plan->graph, plan->graph.inputs);
  const std::vector<Tensor> outputs = zeros_for(plan->graph, plan->graph.outputs);
  executable->run(inputs, outputs);
  std::vector<Clock::duration> times;
  const Clock::time_point end = Clock::now() + kMeasuringTime;
  while (times.size() < kLeastRuns || (times.size() < kMostRuns && Clock::now() < end)) {
    const Clock::time_point start = Clock::now();
    executable->run(inputs, outputs);
    times.push_back(Clock::now() - start);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void warn(const Error& error) {
  g_log("Sinew", G_LOG_LEVEL_WARNING, "backend=auto passes over a device: %s", error.what());
}

/// An entry has the position of the winner, and then of each contender that failed.
std::vector<const Contender*> recall(const std::string& entry, const std::vector<Contender>& contenders) {
  std::vector<const Contender*> named;
  std::istringstream lines(entry);
  lines.imbue(std::locale::classic());
  for (size_t index = 0; lines >> index && index < contenders.size();) named.push_back(&contenders[index]);
  return named;
}

bool works(const Contender& contender, const std::shared_ptr<const Plan>& plan) try {
  contender.open()->prepare(plan)->run(zeros_for(plan->graph, plan->graph.inputs),
                                       zeros_for(plan->graph, plan->graph.outputs));
  return true;
} catch (const Error& error) {
  warn(error);
  return false;
}

/// Null if the race must be run again. A device that failed may only have been short of memory then.
std::shared_ptr<Backend> open_remembered(std::span<const Contender* const> named,
                                         const std::shared_ptr<const Plan>& plan) try {
  const auto has_recovered = [&](const Contender* failed) { return works(*failed, plan); };
  return named.empty() || std::ranges::any_of(named.subspan(1), has_recovered) ? nullptr : named[0]->open();
} catch (const Error& error) {
  warn(error);
  return nullptr;
}

}  // namespace

std::shared_ptr<Backend> race(const std::vector<Contender>& contenders,
                              const std::shared_ptr<const Plan>& plan) {
  const gpu::DiskCache cache("choices");
  const std::string key = key_of(contenders, plan->graph);
  if (auto remembered = open_remembered(recall(cache.read(key), contenders), plan)) return remembered;

  std::shared_ptr<Backend> winner;
  std::vector<size_t> named{0};
  auto fastest = Clock::duration::max();
  for (size_t index = 0; index < contenders.size(); ++index) {
    try {
      const std::shared_ptr<Backend> backend = contenders[index].open();
      const Clock::duration time = median_time(*backend, plan);
      g_log("Sinew", G_LOG_LEVEL_INFO, "backend=auto measured %.2f ms on %s %s",
            std::chrono::duration<double, std::milli>(time).count(), backend->info().backend.c_str(),
            backend->info().device.c_str());
      if (time < fastest) std::tie(fastest, winner, named[0]) = std::tie(time, backend, index);
    } catch (const Error& error) {
      if (!winner) throw;
      warn(error);
      named.push_back(index);
    }
  }
  cache.write(key, join(named, "\n"));
  return winner;
}

}  // namespace sinew
