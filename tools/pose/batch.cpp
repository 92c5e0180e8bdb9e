#include "tools/pose/batch.h"

#include <algorithm>
#include <functional>
#include <future>
#include <iostream>
#include <list>
#include <thread>

#include "tools/pose/job.h"
#include "tools/pose/replay.h"
#include "tools/pose/signals.h"

namespace sinew::tools {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kShortestPause(250);
constexpr milliseconds kLongestPause(4000);
constexpr milliseconds kNap(50);

void pause_for(milliseconds time) {
  for (; time.count() > 0 && !is_interrupted(); time -= kNap) std::this_thread::sleep_for(kNap);
}

/// Runs one job, and notes in the poses if that loses a camera.
void connect(Batch& batch, Task& task) {
  task.recorder.start_connection();
  try {
    Job(batch, task).run();
  } catch (const InputLost&) {
    // A lone camera that is not there ends the command, which should leave no file behind.
    const bool has_poses =
        task.recorder.tally().frames > 0 || batch.options.reconnect || batch.options.has_many_inputs;
    if (task.is_live && has_poses) {
      task.recorder.write_to(batch.outputs.writers_for(task.input, true));
      task.recorder.record_loss();
    }
    throw;
  }
}

/// Opens the input again whenever it is lost, until an interruption. Throws for any failure but the input's.
void keep_connected(Batch& batch, Task& task) {
  std::string last_reason;
  for (milliseconds pause = kShortestPause; !is_interrupted(); pause = std::min(2 * pause, kLongestPause)) {
    try {
      return connect(batch, task);
    } catch (const InputLost& loss) {
      if (task.recorder.tally().frames > 0) {
        pause = kShortestPause;
        last_reason.clear();
      }
      // A camera may be away for weeks, which should not fill the log.
      if (std::exchange(last_reason, loss.what()) != loss.what())
        task.input.say(last_reason + "; trying again");
      task.was_lost = true;
    }
    pause_for(pause);
  }
}

Ending carry_out(Batch& batch, Task& task) {
  Ending ending = Ending::Done;
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      task.input.say(error.what());
      ending = task.recorder.tally().frames > 0 || is_interrupted() ? Ending::Unfinished : Ending::PassedOver;
    }
  };
  ++batch.running;
  attempt([&] {
    if (task.input.saved) return replay(batch, task);
    batch.options.reconnect ? keep_connected(batch, task) : connect(batch, task);
  });
  attempt([&] { task.recorder.finish(); });
  attempt([&] { batch.outputs.finish(task.input, ending); });
  --batch.running;
  return ending;
}

/// An input, on a thread of its own.
struct Run {
  Run(Batch& batch, const Input& input, std::string title)
      : task{input, std::move(title), input.is_known_to_be_live() || batch.options.reconnect,
             Recorder(input, batch.options)},
        result(std::async(std::launch::async, [this, &batch] { return carry_out(batch, task); })) {}

  /// Returns early if the input is live.
  void wait_unless_live() const {
    while (!task.is_live) {
      if (result.wait_for(kNap) == std::future_status::ready) return result.wait();
    }
  }

  Task task;
  std::future<Ending> result;
};

}  // namespace

bool run_batch(const PoseOptions& options) {
  Batch batch{options, Outputs(options)};
  // A camera must not wait for the files that are named before it.
  std::vector<const Input*> inputs;
  for (const Input& input : options.inputs) inputs.push_back(&input);
  std::stable_partition(inputs.begin(), inputs.end(), std::mem_fn(&Input::is_known_to_be_live));

  std::list<Run> runs;
  for (const Input* input : inputs) {
    if (is_interrupted()) break;
    const std::string number = inputs.size() > 1 ? concat(runs.size() + 1, "/", inputs.size(), " ") : "";
    runs.emplace_back(batch, *input, number + input->name).wait_unless_live();
  }

  const bool leaves_some_out = runs.size() < inputs.size() && options.writes_results();
  Ending worst = leaves_some_out ? Ending::Unfinished : Ending::Done;
  std::vector<std::string> failed;
  for (Run& run : runs) {
    const Ending ending = run.result.get();
    if (ending != Ending::Done) failed.push_back(run.task.input.name);
    worst = std::max(worst, ending);
  }
  batch.outputs.finish(worst);
  if (inputs.size() > 1) {
    std::cerr << runs.size() - failed.size() << " of " << inputs.size() << " inputs done"
              << (failed.empty() ? "" : "; failed: " + join(failed)) << '\n';
  }
  return worst == Ending::Done;
}

}  // namespace sinew::tools
