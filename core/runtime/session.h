#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/runtime/backend.h"

namespace sinew {

/// A plan that a session has made ready. It is valid while its session is.
class Program {
 public:
  virtual ~Program() = default;
  virtual const Plan& plan() const = 0;
  virtual ExecutableInfo info() const = 0;
};

/// One inference. The caller owns it, keeps it alive until `done` is called, and may then reuse it.
struct Job {
  std::shared_ptr<Program> program;
  /// One for each of the plan's inputs, in order. The session clears the list before it calls `done`.
  std::vector<Tensor> inputs;
  /// With more than one item, the inputs and outputs are that many of the plan's, joined along the first
  /// axis. Any model can be run so, whether or not it was exported for batches.
  int items = 1;
  /// For each output, whether to leave it in the device's memory. Empty brings all to the host.
  std::vector<bool> keep_on_device;
  /// Called once, on the session's thread, whether the inference worked or not. It must not throw.
  std::function<void(Job&)> done;

  /// In the request's order. They come from a pool, and nothing writes to them while a copy is held.
  std::vector<Tensor> outputs;
  std::exception_ptr error;
  std::chrono::nanoseconds duration{0};

  /// Tells streams apart. Where the back end prefers batches, waiting jobs of one program and different
  /// streams run as one batch, and `duration` is that of the batch.
  const void* stream = nullptr;
  /// It must not wait for a batch of a new size to be prepared. Its items run one by one until that is done.
  bool is_urgent = false;
};

/// A model on a back end: its plans, which share one copy of the weights, and the thread that runs them.
/// Any thread may call it.
class Session {
 public:
  Session(std::shared_ptr<const Graph> model, std::shared_ptr<Backend> backend);
  /// Waits for the job that is running. Those still queued complete with an error.
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  const Graph& model() const;
  const std::shared_ptr<Backend>& backend() const;

  /// Compiles on the calling thread, or finds the plan in the cache. Jobs go on running meanwhile.
  std::shared_ptr<Program> prepare(const PlanRequest& request);

  /// Queues the job and returns at once. The jobs of a stream complete in order. A missing or mistyped
  /// input is the job's error.
  void submit(Job& job);

  /// Plans for these inputs, runs and waits.
  std::vector<Tensor> run(const std::map<std::string, Tensor>& inputs,
                          const std::vector<std::string>& outputs = {});

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace sinew
