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

/// Speed depends on the operators and their shapes, not on the file or the numbers in it.
std::string key_of(const std::vector<Contender>& contenders, const Graph& graph) {
  std::string text = SINEW_VERSION;
  for (const Contender& contender : contenders) text += "\n" + contender.identity;
  for (const Node& node : graph.nodes) text += "\n" + node.op;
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

}  // namespace

std::shared_ptr<Backend> race(const std::vector<Contender>& contenders,
                              const std::shared_ptr<const Plan>& plan) {
  const gpu::DiskCache cache("choices");
  const std::string key = key_of(contenders, plan->graph);
  const auto remembered = std::ranges::find(contenders, cache.read(key), &Contender::identity);
  try {
    if (remembered != contenders.end()) return remembered->open();
  } catch (const Error& error) {
    warn(error);
  }

  std::shared_ptr<Backend> winner;
  std::string identity;
  auto fastest = Clock::duration::max();
  for (const Contender& contender : contenders) {
    try {
      const std::shared_ptr<Backend> backend = contender.open();
      const Clock::duration time = median_time(*backend, plan);
      g_log("Sinew", G_LOG_LEVEL_INFO, "backend=auto measured %.2f ms on %s %s",
            std::chrono::duration<double, std::milli>(time).count(), backend->info().backend.c_str(),
            backend->info().device.c_str());
      if (time < fastest) std::tie(fastest, winner, identity) = std::tie(time, backend, contender.identity);
    } catch (const Error& error) {
      if (!winner) throw;
      warn(error);
    }
  }
  cache.write(key, identity);
  return winner;
}

}  // namespace sinew
