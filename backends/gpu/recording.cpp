#include "backends/gpu/recording.h"

namespace sinew::gpu {
namespace {

// An encoder downstream may keep some thirty tensors of a pool in turn.
constexpr size_t kMaxRecordings = 64;

double in_ms(Clock::duration duration) { return std::chrono::duration<double, std::milli>(duration).count(); }

std::vector<CommandTimes> share_by_work(const Recording& recording, const Slice& slice,
                                        const Scheduler::Times& times) {
  std::vector<double> ends{0};
  for (size_t index = 0; index < slice.commands.size(); ++index) {
    const Task& task = recording.tasks[slice.tasks[index]];
    const auto* dispatch = std::get_if<Dispatch>(&slice.commands[index]);
    ends.push_back(ends.back() +
                   task.work * (dispatch ? dispatch->groups[0] : 1) / static_cast<double>(task.groups));
  }
  const auto submitted = times.submitted - times.called;
  const auto time_at = [&](double work) {
    return submitted +
           std::chrono::duration_cast<Clock::duration>((times.done - times.submitted) * (work / ends.back()));
  };
  std::vector<CommandTimes> shared;
  for (size_t index = 1; index < ends.size(); ++index) {
    shared.push_back(
        {.submitted = submitted, .started = time_at(ends[index - 1]), .ended = time_at(ends[index])});
  }
  return shared;
}

}  // namespace

Recording::Recording(Context& context, std::vector<Task> all, ListUse list_use, std::span<const double> costs,
                     double budget)
    : tasks(std::move(all)), use(list_use), slices(cut_into_slices(tasks, context.limits(), costs, budget)) {
  for (const Slice& slice : slices) lists.push_back(context.record(slice.commands, use));
  context.counts.recordings += lists.size();
}

void Recording::add_times(size_t slice, const Scheduler::Times& times, Clock::time_point start,
                          std::vector<StepTime>& steps) const {
  const std::vector<CommandTimes> commands =
      use == ListUse::Timed ? lists[slice]->times() : share_by_work(*this, slices[slice], times);
  for (size_t index = 0; index < commands.size(); ++index) {
    const CommandTimes& command = commands[index];
    const size_t task = slices[slice].tasks[index];
    if (task == steps.size()) {
      steps.push_back({.name = tasks[task].name,
                       .kernel = tasks[task].kernel,
                       .multiply_adds = tasks[task].multiply_adds,
                       .queued_ms = in_ms(command.submitted - command.queued),
                       .submitted_ms = in_ms(command.started - command.submitted),
                       .start_ms = in_ms(times.called - start + command.started)});
    }
    steps[task].running_ms += in_ms(command.ended - command.started);
  }
}

Recording* RecordingCache::find(std::span<const Place> key) {
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return std::ranges::equal(entry.key, key); });
  return found == entries_.end() ? nullptr : found->recording.get();
}

Recording& RecordingCache::add(std::span<const Place> key, std::span<const Tensor> tensors,
                               Recording recording) {
  std::erase_if(entries_, [](const Entry& entry) {
    return std::ranges::any_of(entry.storages, &std::weak_ptr<Storage>::expired);
  });
  if (entries_.size() == kMaxRecordings) entries_.erase(entries_.begin());
  Entry entry{{key.begin(), key.end()}, {}, std::make_unique<Recording>(std::move(recording))};
  for (const Tensor& tensor : tensors) {
    if (!tensor.on_host()) entry.storages.push_back(tensor.storage());
  }
  return *entries_.emplace_back(std::move(entry)).recording;
}

}  // namespace sinew::gpu
