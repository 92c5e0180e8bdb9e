#include <future>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "backends/registry.h"
#include "core/model/load.h"
#include "core/runtime/session.h"
#include "tools/commands.h"
#include "tools/model_options.h"
#include "tools/report.h"

namespace sinew::tools {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr size_t kLeastTimedRuns = 5;
constexpr size_t kMostProfiledRuns = 21;

struct Schedule {
  int runs = 0;
  int warmup = 3;
  double seconds = 1;
};

double ms_since(Clock::time_point start) { return Milliseconds(Clock::now() - start).count(); }

double quantile(std::vector<double> times, double share) {
  std::sort(times.begin(), times.end());
  return times[static_cast<size_t>(share * (times.size() - 1))];
}

/// Noise in floats and bytes, so that no kernel meets only zeros. Wider integers may be indices, and are 0.
std::vector<Tensor> make_tensors(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<Tensor> tensors;
  uint32_t state = 1;
  for (const ValueId id : ids) {
    const TensorType& type = graph.values[id].type;
    const Tensor noise({DType::Float32, type.shape});
    const float scale = is_float(type.dtype) ? 0x1p-7f : size_of(type.dtype) == 1;
    for (float& number : noise.values<float>())
      number = ((state = state * 1664525 + 1013904223) >> 25) * scale;
    tensors.push_back(noise.as(type.dtype));
  }
  return tensors;
}

/// Each completion submits the next job, so the thread that is timed never waits for another.
std::vector<double> time_runs(Session& session, const std::shared_ptr<Program>& program,
                              const Schedule& schedule) {
  const std::vector<Tensor> inputs = make_tensors(program->plan().graph, program->plan().graph.inputs);
  std::vector<double> times;
  int warmup = schedule.warmup;
  Clock::time_point start = Clock::now();
  const auto is_enough = [&] {
    if (schedule.runs > 0) return std::ssize(times) == schedule.runs;
    return times.size() >= kLeastTimedRuns && ms_since(start) >= schedule.seconds * 1000;
  };
  const auto finished = std::make_shared<std::promise<void>>();
  Job job{program, inputs};
  job.done = [&](Job&) {
    if (warmup > 0) {
      --warmup;
      start = Clock::now();
    } else {
      times.push_back(Milliseconds(job.duration).count());
    }
    if (job.error || is_enough()) return std::shared_ptr(finished)->set_value();
    job.inputs = inputs;
    session.submit(job);
  };
  const std::future<void> end = finished->get_future();
  session.submit(job);
  end.wait();
  if (job.error) std::rethrow_exception(job.error);
  return times;
}

/// The median time of each step.
std::vector<StepTime> profile_steps(Backend& backend, const Plan& plan, size_t runs) {
  const auto executable = backend.prepare(std::make_shared<Plan>(plan));
  const std::vector<Tensor> inputs = make_tensors(plan.graph, plan.graph.inputs);
  const std::vector<Tensor> outputs = make_tensors(plan.graph, plan.graph.outputs);
  std::vector<StepTime> steps = executable->profile(inputs, outputs);
  std::vector<std::vector<double>> times(steps.size());
  for (size_t run = 0; run < runs; ++run) {
    steps = executable->profile(inputs, outputs);
    for (size_t index = 0; index < steps.size(); ++index) times.at(index).push_back(steps[index].running_ms);
  }
  for (size_t index = 0; index < steps.size(); ++index) steps[index].running_ms = quantile(times[index], 0.5);
  return steps;
}

void print_profile(const std::vector<StepTime>& steps) {
  const double total = std::accumulate(steps.begin(), steps.end(), 0.0, [](double sum, const StepTime& step) {
    return sum + step.running_ms;
  });
  std::cout << "      ms   share  GMAC/s  kernel                        step\n";
  for (const StepTime& step : steps) {
    const bool has_rate = step.multiply_adds > 0 && step.running_ms > 0;
    std::cout << std::right << std::setw(8) << with_decimals(step.running_ms, 3) << std::setw(7)
              << with_decimals(total > 0 ? 100 * step.running_ms / total : 0, 1) << '%' << std::setw(8)
              << (has_rate ? with_decimals(step.multiply_adds / step.running_ms / 1e6, 1) : "") << "  "
              << std::left << std::setw(28) << step.kernel << "  " << step.name << '\n';
  }
  std::cout << '\n';
}

void print_summary(const Json& report, const DeviceInfo& device) {
  const auto ms = [&](const char* key) { return with_decimals(report[key], 2) + " ms"; };
  std::cout << to_text(device) << '\n'
            << "median " << ms("median_ms") << ", least " << ms("min_ms") << ", 90th percentile "
            << ms("p90_ms") << ", over " << report["runs"] << " runs\n"
            << with_decimals(report["multiply_adds"].get<double>() / 1e6, 1)
            << " million multiply-adds; loading " << ms("load_ms") << ", planning " << ms("prepare_ms")
            << '\n';
}

}  // namespace

int bench_command(CommandLine& line) {
  Schedule schedule;
  bool profile = false;
  line.option("runs", "N", schedule.runs, "Time this many inferences, however long they take", 1);
  line.option("seconds", "S", schedule.seconds, "Otherwise, time them for this long (1)");
  line.option("warmup", "N", schedule.warmup, "Inferences before the timing starts (3)");
  line.flag("profile", profile, "Also time each step");
  const ModelOptions options(line);

  Clock::time_point start = Clock::now();
  const auto model = load_model(options.path);
  const double load_ms = ms_since(start);
  const PlanRequest request = options.request(*model, options.outputs(*model));
  Session session(model, choose_backend(options.backend_options(), *model, request));
  start = Clock::now();
  const auto program = session.prepare(request);
  const double prepare_ms = ms_since(start);
  const std::vector<double> times = time_runs(session, program, schedule);

  const ExecutableInfo info = program->info();
  Json report = to_json(session.backend()->info());
  report.update({{"model", options.path},
                 {"outputs", request.outputs},
                 {"runs", times.size()},
                 {"median_ms", quantile(times, 0.5)},
                 {"min_ms", quantile(times, 0)},
                 {"p90_ms", quantile(times, 0.9)},
                 {"load_ms", load_ms},
                 {"prepare_ms", prepare_ms},
                 {"multiply_adds", program->plan().multiply_adds},
                 {"steps", info.steps},
                 {"arena_bytes", info.arena_bytes},
                 {"weight_bytes", info.weight_bytes},
                 {"left_to_cpu", info.left_to_cpu}});
  if (profile) {
    const auto steps =
        profile_steps(*session.backend(), program->plan(), std::min(times.size(), kMostProfiledRuns));
    for (const StepTime& step : steps) {
      report["profile"].push_back({{"name", step.name},
                                   {"kernel", step.kernel},
                                   {"multiply_adds", step.multiply_adds},
                                   {"ms", step.running_ms}});
    }
    if (!options.json) print_profile(steps);
  }
  if (options.json) {
    print_json(report);
  } else {
    print_summary(report, session.backend()->info());
  }
  return 0;
}

}  // namespace sinew::tools
