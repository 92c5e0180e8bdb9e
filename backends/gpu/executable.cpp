#include "backends/gpu/executable.h"

#include <glib.h>

#include <utility>

#include "backends/gpu/recording.h"
#include "backends/gpu/transfers.h"

namespace sinew::gpu {
namespace {

// Until they are measured, steps are taken to run at 10 billion multiply-adds a second, as on a weak GPU.
constexpr double kGuessedMsPerWork = 1e-7;
// The first run also pays for the driver's own preparations.
constexpr int kMeasuringRuns = 2;
// Slices are planned this full, since their times vary.
constexpr double kSliceFill = 0.85;

Place place_of(const Tensor& tensor) {
  return tensor.on_host() ? Place{} : Place{device_storage(tensor)->buffer.get(), tensor.offset()};
}

/// Runs one lowering of a plan.
class Player {
 public:
  Player(std::shared_ptr<Context> context, std::shared_ptr<const Plan> plan, Precision precision,
         const WideValues& wide)
      : context_(std::move(context)),
        plan_(std::move(plan)),
        network_(*context_, *plan_, precision, wide),
        transfers_(*context_, *plan_, network_),
        fence_(context_->device->create_fence()),
        output_recordings_(plan_->graph.outputs.size()) {
    if (!context_->target.traits.needs_pumping) upload(false);
  }

  bool can_overflow() const { return network_.can_overflow(); }

  /// Gives what has overflowed its halves. Unless that is nothing, the outputs are not to be used.
  std::vector<ValueId> run(Tensors inputs, Tensors outputs) {
    const Clock::time_point start = begin(inputs, outputs);
    const std::unique_lock turn = take_arena();
    if (budget_.count() > 0 && measured_runs_ < kMeasuringRuns) {
      Recording recording = record_body(inputs, outputs, timed_use(), budget_ms());
      std::vector<StepTime> times;
      play(recording, inputs, outputs, start, &times);
      learn_costs(times);
    } else {
      play(cached_body(inputs, outputs), inputs, outputs, start, nullptr);
    }
    std::vector<ValueId> overflowed = network_.overflowed();
    if (overflowed.empty()) end(inputs, outputs, nullptr);
    return overflowed;
  }

  std::vector<ValueId> profile(Tensors inputs, Tensors outputs, std::vector<StepTime>& times) {
    begin(inputs, outputs);
    const std::unique_lock turn = take_arena();
    Recording recording = record_body(inputs, outputs, timed_use(), 0, !context_->limits().timestamps);
    const Clock::time_point start = Clock::now();
    times.clear();
    play(recording, inputs, outputs, start, &times);
    if (std::vector<ValueId> overflowed = network_.overflowed(); !overflowed.empty()) return overflowed;

    double elapsed_ms = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
    std::vector<StepTime> tail;
    end(inputs, outputs, &tail);
    for (StepTime& step : tail) {
      step.kernel = "cpu " + step.kernel;
      step.start_ms = std::exchange(elapsed_ms, elapsed_ms + step.running_ms);
      times.push_back(step);
    }
    return {};
  }

  void check_recordable(Tensors inputs, Tensors outputs) const {
    check(inputs, plan_->graph.inputs);
    check(outputs, plan_->graph.outputs);
    if (network_.lowered().tail) {
      fail(ErrorKind::Settings, plan_->graph.path, ": cannot record a plan that leaves ",
           join(info().left_to_cpu), " to the CPU; ask for outputs before those");
    }
    if (std::ranges::any_of(inputs, &Tensor::on_host) || std::ranges::any_of(outputs, &Tensor::on_host)) {
      fail(ErrorKind::Settings, plan_->graph.path, ": a recorded plan needs all its tensors on the device");
    }
  }

  std::unique_ptr<CommandList> record(Tensors inputs, Tensors outputs) {
    upload(true);
    // Nothing says when the host program plays the list.
    stop_sharing_arena();
    std::vector<Task> tasks = body_tasks(inputs, outputs);
    for (size_t index = 0; index < outputs.size(); ++index)
      tasks.push_back(transfers_.task_for(index, outputs[index]));
    return std::move(Recording(*context_, std::move(tasks), ListUse::Replayed).lists[0]);
  }

  ExecutableInfo info() const {
    const LoweredPlan& lowered = network_.lowered();
    ExecutableInfo info = transfers_.tail_info();
    info.arena_bytes += network_.arena_bytes();
    info.weight_bytes += network_.weight_bytes();
    const auto imports =
        std::ranges::count_if(lowered.imports, [](const auto& import) { return import.has_value(); });
    info.steps = static_cast<int>(imports + lowered.steps.size() + !lowered.exports.empty());
    if (lowered.tail) {
      for (const Node& node : lowered.tail->graph.nodes) info.left_to_cpu.push_back(node.op);
    }
    return info;
  }

 private:
  void upload(bool may_submit) {
    if (!is_uploaded_) context_->finish_uploads(may_submit);
    is_uploaded_ = true;
  }

  /// Keeps other executables out of the arena. Rather than wait for one, this takes an arena of its own.
  std::unique_lock<std::mutex> take_arena() {
    if (!shares_arena_) return {};
    move_to(context_->shared_arena(network_.arena()));
    std::unique_lock turn(network_.arena()->in_use, std::try_to_lock);
    if (turn) return turn;
    stop_sharing_arena();
    return {};
  }

  void stop_sharing_arena() {
    if (!shares_arena_) return;
    move_to(std::make_shared<Arena>(context_->allocate(network_.activation_bytes(), Memory::Device)));
    shares_arena_ = false;
  }

  void move_to(std::shared_ptr<Arena> arena) {
    if (arena == network_.arena()) return;
    network_.move_to(std::move(arena));
    recordings_.clear();
  }

  void check(Tensors tensors, const std::vector<ValueId>& values) const {
    if (tensors.size() != values.size())
      fail(ErrorKind::Settings, "the plan takes ", values.size(), " tensors, not ", tensors.size());
    for (size_t index = 0; index < tensors.size(); ++index) {
      const Value& value = plan_->graph.values[values[index]];
      const Tensor& tensor = tensors[index];
      if (tensor.type() != value.type)
        fail(ErrorKind::Settings, "'", value.name, "' must be ", value.type, ", not ", tensor.type());
      if (tensor.on_host()) continue;
      const DeviceStorage* storage = device_storage(tensor);
      if (!storage || storage->device != context_->device.get()) {
        fail(ErrorKind::Settings, "'", value.name, "' is neither on the host nor on ", context_->label());
      }
      if (tensor.offset() % size_of(tensor.dtype()) != 0)
        fail(ErrorKind::Settings, "'", value.name, "' is not aligned to its elements");
    }
  }

  Clock::time_point begin(Tensors inputs, Tensors outputs) {
    const Clock::time_point start = Clock::now();
    check(inputs, plan_->graph.inputs);
    check(outputs, plan_->graph.outputs);
    upload(false);
    if (network_.retune()) {
      recordings_.clear();
      measured_runs_ = 0;
    }
    if (const auto budget = context_->slice_budget.load(); std::exchange(budget_, budget) != budget)
      recordings_.clear();
    return start;
  }

  ListUse timed_use() const { return context_->limits().timestamps ? ListUse::Timed : ListUse::Replayed; }
  double budget_ms() const { return kSliceFill * std::chrono::duration<double, std::milli>(budget_).count(); }

  std::vector<Task> body_tasks(Tensors inputs, Tensors outputs) {
    std::vector<Task> tasks = transfers_.tasks_before(inputs);
    std::ranges::copy(network_.body(), std::back_inserter(tasks));
    std::ranges::move(transfers_.tasks_after(inputs, outputs), std::back_inserter(tasks));
    return tasks;
  }

  Recording record_body(Tensors inputs, Tensors outputs, ListUse use, double budget_ms,
                        bool one_by_one = false) {
    std::vector<Task> tasks = body_tasks(inputs, outputs);
    std::vector<double> costs(one_by_one ? tasks.size() : 0, 1);
    for (size_t index = 0; budget_ms > 0 && index < tasks.size(); ++index) {
      costs.push_back(index < costs_ms_.size() ? costs_ms_[index] : tasks[index].work * kGuessedMsPerWork);
    }
    return {*context_, std::move(tasks), use, costs, budget_ms > 0 ? budget_ms : 1};
  }

  void learn_costs(const std::vector<StepTime>& times) {
    if (measured_runs_++ == 0) costs_ms_.clear();
    costs_ms_.resize(times.size(), std::numeric_limits<double>::infinity());
    for (size_t index = 0; index < times.size(); ++index)
      costs_ms_[index] = std::min(costs_ms_[index], times[index].running_ms);
  }

  /// Outputs on the device have lists of their own, or each pair of input and output would need a recording.
  Recording& cached_body(Tensors inputs, Tensors outputs) {
    key_.clear();
    for (const Tensor& input : inputs) key_.push_back(place_of(input));
    for (const Tensor& output : outputs) key_.push_back({nullptr, output.on_host()});
    if (Recording* found = recordings_.find(key_)) return *found;
    return recordings_.add(key_, inputs, record_body(inputs, outputs, ListUse::Replayed, budget_ms()));
  }

  void add_output_lists(Tensors outputs, bool from_tail) {
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Tensor& output = outputs[index];
      if (output.on_host() || output.count() == 0 || transfers_.comes_from_tail(index) != from_tail) continue;
      const std::array key{place_of(output)};
      RecordingCache& cache = output_recordings_[index];
      Recording* recording = cache.find(key);
      if (!recording) {
        recording = &cache.add(key, {&output, 1},
                               {*context_, {transfers_.task_for(index, output)}, ListUse::Replayed});
      }
      add_list(*recording, 0);
    }
  }

  void add_list(const Recording& recording, size_t slice) {
    if (recording.slices[slice].commands.empty()) return;
    lists_.push_back(recording.lists[slice].get());
    context_->counts.dispatches += recording.slices[slice].commands.size();
  }

  Scheduler::Times submit_lists() {
    ++context_->counts.submissions;
    return context_->scheduler.run({.lists = lists_, .after = after_, .signal = fence_.get()});
  }

  void play(const Recording& recording, Tensors inputs, Tensors outputs, Clock::time_point start,
            std::vector<StepTime>* steps) {
    transfers_.stage(inputs);
    after_.clear();
    for (const Tensor& input : inputs) {
      if (!input.on_host()) after_.push_back(device_storage(input)->written.get());
    }
    for (size_t slice = 0; slice < recording.slices.size(); ++slice) {
      lists_.clear();
      add_list(recording, slice);
      if (slice + 1 == recording.slices.size()) add_output_lists(outputs, false);
      if (lists_.empty()) continue;
      const Scheduler::Times times = submit_lists();
      after_.clear();
      if (slice == 0)
        context_->counts.submit_nanoseconds += std::chrono::nanoseconds(times.submitted - start).count();
      if (steps) recording.add_times(slice, times, start, *steps);
    }
  }

  void end(Tensors inputs, Tensors outputs, std::vector<StepTime>* tail_times) {
    transfers_.finish(inputs, outputs, tail_times);
    lists_.clear();
    add_output_lists(outputs, true);
    if (!lists_.empty()) submit_lists();
  }

  std::shared_ptr<Context> context_;
  std::shared_ptr<const Plan> plan_;
  Network network_;
  Transfers transfers_;
  std::shared_ptr<Fence> fence_;
  bool is_uploaded_ = false;
  bool shares_arena_ = network_.arena() != nullptr;

  std::chrono::microseconds budget_{0};
  int measured_runs_ = 0;
  std::vector<double> costs_ms_;
  RecordingCache recordings_;
  std::vector<RecordingCache> output_recordings_;

  // Kept only for their capacity.
  std::vector<Place> key_;
  std::vector<CommandList*> lists_;
  std::vector<Fence*> after_;
};

/// Nothing short of running a model tells whether its numbers fit in halves. So an inference that overflows
/// is run again with the layers at fault in floats, and they stay so.
class PlanExecutable final : public Executable {
 public:
  PlanExecutable(std::shared_ptr<Context> context, std::shared_ptr<const Plan> plan)
      : context_(std::move(context)), plan_(std::move(plan)) {
    lower_in(context_->precision);
  }

  void run(Tensors inputs, Tensors outputs) override {
    until_in_range([&] { return player_->run(inputs, outputs); });
  }

  std::vector<StepTime> profile(Tensors inputs, Tensors outputs) override {
    std::vector<StepTime> times;
    until_in_range([&] { return player_->profile(inputs, outputs, times); });
    return times;
  }

  std::unique_ptr<CommandList> record(Tensors inputs, Tensors outputs) override {
    player_->check_recordable(inputs, outputs);
    if (player_->can_overflow()) lower_in(Precision::Fp32);
    return player_->record(inputs, outputs);
  }

  ExecutableInfo info() const override { return player_->info(); }

 private:
  void lower_in(Precision precision) {
    player_ = std::make_unique<Player>(context_, plan_, precision, wide_);
  }

  /// An infinity spreads to the steps after it, so only the first that reports one is surely at fault. Each
  /// round takes one more on suspicion, so that a long row of such steps takes few rounds.
  template <typename Attempt>
  void until_in_range(Attempt attempt) {
    for (size_t round = 1;; ++round) {
      std::vector<ValueId> overflowed = attempt();
      if (overflowed.empty()) return;
      overflowed.resize(std::min(overflowed.size(), round));
      for (const ValueId value : overflowed) {
        wide_.insert(value);
        g_log("Sinew", G_LOG_LEVEL_INFO, "%s: '%s' is too large for fp16, and stays in floats",
              plan_->graph.path.c_str(), plan_->graph.values[value].name.c_str());
      }
      lower_in(context_->precision);
    }
  }

  std::shared_ptr<Context> context_;
  std::shared_ptr<const Plan> plan_;
  WideValues wide_;
  std::unique_ptr<Player> player_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(std::shared_ptr<Context> context,
                                            std::shared_ptr<const Plan> plan) {
  return std::make_unique<PlanExecutable>(std::move(context), std::move(plan));
}

}  // namespace sinew::gpu
