#include <future>
#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

#include "backends/gpu/backend.h"
#include "backends/registry.h"
#include "core/runtime/delegate.h"
#include "core/runtime/session.h"
#include "tools/commands.h"
#include "tools/model_options.h"
#include "tools/originals.h"
#include "tools/profile.h"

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
  bool inputs_on_device = false;
  bool outputs_on_device = false;
};

struct Times {
  std::vector<double> runs_ms;
  /// On a GPU, the host's time until each inference was submitted.
  std::vector<double> submissions_us;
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
Times time_runs(Session& session, const std::shared_ptr<Program>& program, const Schedule& schedule) {
  const auto gpu = gpu::as_gpu(session.backend());
  std::vector<Tensor> inputs = make_tensors(program->plan().graph, program->plan().graph.inputs);
  for (Tensor& input : inputs) input = gpu && schedule.inputs_on_device ? gpu->upload(input) : input;
  Times all;
  std::vector<double>& times = all.runs_ms;
  std::chrono::duration<double, std::micro> submit_time{0};
  int warmup = schedule.warmup;
  Clock::time_point start = Clock::now();
  const auto is_enough = [&] {
    if (schedule.runs > 0) return std::ssize(times) == schedule.runs;
    return times.size() >= kLeastTimedRuns && ms_since(start) >= schedule.seconds * 1000;
  };
  const auto finished = std::make_shared<std::promise<void>>();
  Job job{program, inputs};
  if (schedule.outputs_on_device) job.keep_on_device.assign(program->plan().graph.outputs.size(), true);
  job.done = [&](Job&) {
    const auto earlier = std::exchange(submit_time, gpu ? gpu->gpu_counters().submit_time : submit_time);
    if (warmup > 0) {
      --warmup;
      start = Clock::now();
    } else {
      times.push_back(Milliseconds(job.duration).count());
      if (gpu) all.submissions_us.push_back((submit_time - earlier).count());
    }
    if (job.error || is_enough()) return std::shared_ptr(finished)->set_value();
    job.inputs = inputs;
    session.submit(job);
  };
  const std::future<void> end = finished->get_future();
  session.submit(job);
  end.wait();
  if (job.error) std::rethrow_exception(job.error);
  return all;
}

/// The median time of each step.
std::vector<StepTime> profile_steps(Backend& backend, const Plan& plan, size_t runs) {
  const auto executable = backend.prepare(std::make_shared<Plan>(plan));
  const std::vector<Tensor> inputs = make_tensors(plan.graph, plan.graph.inputs);
  const std::vector<Tensor> outputs =
      has_free_outputs(plan) ? std::vector<Tensor>() : make_tensors(plan.graph, plan.graph.outputs);
  std::vector<StepTime> steps = executable->profile(inputs, outputs);
  std::vector<std::vector<StepTime>> profiles;
  for (size_t run = 0; run < runs; ++run) profiles.push_back(executable->profile(inputs, outputs));
  for (size_t index = 0; index < steps.size(); ++index) {
    for (const auto field :
         {&StepTime::running_ms, &StepTime::queued_ms, &StepTime::submitted_ms, &StepTime::start_ms}) {
      std::vector<double> times;
      for (const std::vector<StepTime>& profile : profiles) times.push_back(profile.at(index).*field);
      steps[index].*field = quantile(times, 0.5);
    }
  }
  return steps;
}

void print_summary(const Json& report, const DeviceInfo& device) {
  const auto ms = [&](const char* key) { return with_decimals(report[key], 2) + " ms"; };
  std::cout << to_text(device) << '\n'
            << "median " << ms("median_ms") << ", least " << ms("min_ms") << ", 90th percentile "
            << ms("p90_ms") << ", over " << report["runs"] << " runs\n"
            << with_decimals(report["multiply_adds"].get<double>() / 1e6, 1)
            << " million multiply-adds; loading " << ms("load_ms") << ", planning " << ms("prepare_ms")
            << '\n';
  if (report.contains("submit_us")) {
    std::cout << report["steps"] << " dispatches, submitted in " << with_decimals(report["submit_us"], 0)
              << " us; " << report["compilations"] << " kernels compiled\n";
  }
  if (!report["left_to_cpu"].empty())
    std::cout << report["left_to_cpu"].size() << " operators left to the CPU\n";
}

}  // namespace

int bench_command(CommandLine& line) {
  if (auto rest =
          line.mode("memory", "With no model: time each kind of memory for frames that the CPU makes"))
    return bench_memory_command(*rest);
  Schedule schedule;
  bool profile = false;
  std::string trace;
  bool force = false;
  line.option("runs", "N", schedule.runs, "Time this many inferences, however long they take", 1);
  line.option("seconds", "S", schedule.seconds, "Otherwise, time them for this long (1)");
  line.option("warmup", "N", schedule.warmup, "Inferences before the timing starts (3)");
  line.flag("profile", profile, "Also time each step");
  line.option("trace", "FILE", trace, "Write the steps' times there, for Perfetto");
  line.flag("force", force, "Let --trace replace a file that is not an earlier trace");
  line.flag("on-device", schedule.inputs_on_device, "Start from inputs in GPU memory, as the elements do");
  const ModelOptions options(line, true);
  if (!force) protect_original(trace, kTraceStart);
  if (!options.gemm.empty()) schedule.inputs_on_device = schedule.outputs_on_device = true;

  Clock::time_point start = Clock::now();
  const auto model = options.load();
  const double load_ms = ms_since(start);
  const PlanRequest request = options.request(*model, options.outputs(*model));
  Session session(model, choose_backend(options.backend_options(), *model, request));
  start = Clock::now();
  const auto program = session.prepare(request);
  const double prepare_ms = ms_since(start);
  const auto [times, submissions] = time_runs(session, program, schedule);

  const ExecutableInfo info = program->info();
  Json report = to_json(session.backend()->info());
  report.update({{"model", model->path},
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
  const auto gpu = gpu::as_gpu(session.backend());
  if (gpu)
    report.update(
        {{"submit_us", quantile(submissions, 0.5)}, {"compilations", gpu->gpu_counters().compilations}});
  if (profile || !trace.empty()) {
    const auto steps =
        profile_steps(*session.backend(), program->plan(), std::min(times.size(), kMostProfiledRuns));
    if (!trace.empty()) write_trace(trace, steps, session.backend()->info());
    if (profile) report["profile"] = to_json(steps);
    if (profile && !options.json) print_profile(steps, gpu != nullptr);
  }
  if (options.json) {
    print_json(report);
  } else {
    print_summary(report, session.backend()->info());
  }
  return 0;
}

}  // namespace sinew::tools
