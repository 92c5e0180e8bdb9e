#include "core/runtime/session.h"

#include <glib.h>
#include <pthread.h>

#include <condition_variable>
#include <set>
#include <thread>

#include "core/runtime/delegate.h"
#include "core/runtime/prepared_program.h"
#include "core/runtime/recent.h"

namespace sinew {
namespace {

constexpr size_t kPlansKept = 16;
constexpr size_t kUsualQueueLength = 64;

PlanRequest request_for(const Graph& model, const std::map<std::string, Tensor>& inputs,
                        const std::vector<std::string>& outputs) {
  PlanRequest request{outputs};
  std::set<std::string_view> declared;
  for (const ValueId id : model.inputs) declared.insert(model.values[id].name);
  for (const auto& input : inputs) {
    if (!declared.contains(input.first)) {
      fail(ErrorKind::Settings, model.path, ": there is no input named '", input.first,
           "'. The inputs needed are: ", join(needed_inputs(model, outputs)));
    }
    request.inputs.push_back({input.first, input.second.shape()});
  }
  if (inputs.size() == model.inputs.size()) return request;
  for (const std::string& name : needed_inputs(model, outputs)) {
    if (!inputs.contains(name)) fail(ErrorKind::Settings, model.path, ": input '", name, "' is missing");
  }
  return request;
}

/// The tensor in the input's element type. Throws if that would change a number.
Tensor convert_exactly(const Graph& model, const Tensor& tensor, const Value& input) {
  const DType wanted = input.type.dtype;
  if (!tensor || tensor.dtype() == wanted) return tensor;
  const Tensor converted = tensor.as(wanted);
  const Tensor restored = converted.as(tensor.dtype());
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const size_t size = size_of(tensor.dtype());
    const std::byte* element = tensor.data() + i * size;
    if (converted.number(i) == tensor.number(i) &&
        std::equal(element, element + size, restored.data() + i * size)) {
      continue;
    }
    fail(ErrorKind::Settings, model.path, ": input '", input.name, "' takes ", wanted, ", but was given ",
         tensor.dtype(), " with numbers that would change, such as ", tensor.number(i));
  }
  return converted;
}

}  // namespace

struct Session::State {
  State(std::shared_ptr<const Graph> graph, std::shared_ptr<Backend> device)
      : model(std::move(graph)),
        backend(std::move(device)),
        pools{TensorPool(), TensorPool([this](size_t bytes) { return backend->allocate(bytes); })} {
    queue.reserve(kUsualQueueLength);
    taken.reserve(PreparedProgram::kMaxBatchItems);
  }

  /// Names the model in an error from `work`, and puts one that has no kind down to the device.
  template <typename Work>
  std::invoke_result_t<Work> on_the_backend(const Work& work) const try {
    return failing_as(ErrorKind::Device, work);
  } catch (const Error& error) {
    const std::string lead = model->path + ": ";
    fail(error.kind(), std::string_view(error.what()).starts_with(lead) ? "" : lead, error.what());
  }

  std::shared_ptr<Program> make_program(Plan plan) const {
    return on_the_backend(
        [&] { return std::make_shared<PreparedProgram>(std::move(plan), backend, &pools); });
  }

  void serve() {
    pthread_setname_np(pthread_self(), "sinew-session");
    std::unique_lock lock(queue_mutex);
    while (true) {
      wake.wait(lock, [&] { return closing || !queue.empty(); });
      if (queue.empty()) return;
      take_jobs();
      const bool cancelled = closing;
      lock.unlock();
      if (cancelled || taken.size() == 1 || !complete_together()) {
        for (Job* job : taken) complete(*job, cancelled);
      }
      lock.lock();
    }
  }

  /// The oldest job, and the oldest of each other stream if it can share that job's batch. So no job is
  /// passed over for long, and no stream gets two turns for another's one.
  void take_jobs() {
    taken.assign(1, queue.front());
    const PreparedProgram* program = own_program(*queue.front());
    for (auto next = queue.begin() + 1; program && next != queue.end(); ++next) {
      const auto is_same_stream = [&](const Job* job) { return job->stream == (*next)->stream; };
      if (std::none_of(queue.begin(), next, is_same_stream) && program->can_join(taken, **next))
        taken.push_back(*next);
    }
    std::erase_if(queue, [&](const Job* job) { return std::ranges::count(taken, job) > 0; });
  }

  /// False if the jobs have yet to run, each alone, which also shows whose fault a failure was.
  bool complete_together() {
    const auto start = std::chrono::steady_clock::now();
    try {
      if (!own_program(*taken.front())->run_together(taken, pools)) return false;
    } catch (const std::exception& error) {
      g_log("Sinew", G_LOG_LEVEL_INFO, "%s: a batch failed, so its jobs run one by one: %s",
            model->path.c_str(), error.what());
      return false;
    }
    const auto duration = std::chrono::steady_clock::now() - start;
    for (Job* job : taken) {
      job->error = nullptr;
      hand_back(*job, duration);
    }
    return true;
  }

  void complete(Job& job, bool cancelled) {
    const auto start = std::chrono::steady_clock::now();
    job.outputs.clear();
    job.error = nullptr;
    try {
      if (cancelled) fail(model->path, ": the session closed before this inference ran");
      execute(job);
    } catch (...) {
      job.outputs.clear();
      job.error = std::current_exception();
    }
    hand_back(job, std::chrono::steady_clock::now() - start);
  }

  static void hand_back(Job& job, std::chrono::nanoseconds duration) {
    job.duration = duration;
    job.inputs.clear();
    if (job.done) job.done(job);
  }

  PreparedProgram* own_program(const Job& job) const {
    auto* program = dynamic_cast<PreparedProgram*>(job.program.get());
    return program && program->belongs_to(&pools) ? program : nullptr;
  }

  void execute(Job& job) {
    PreparedProgram* program = own_program(job);
    if (!program) fail(model->path, ": the job has no program of this session");
    on_the_backend([&] { program->run(job, pools); });
  }

  const std::shared_ptr<const Graph> model;
  const std::shared_ptr<Backend> backend;
  OutputPools pools;

  std::mutex programs_mutex;
  Recent<PlanRequest, std::shared_ptr<Program>, kPlansKept> programs;

  std::mutex queue_mutex;
  std::condition_variable wake;
  std::vector<Job*> queue;
  std::vector<Job*> taken;
  bool closing = false;
  std::thread thread;
};

Session::Session(std::shared_ptr<const Graph> model, std::shared_ptr<Backend> backend)
    : state_(std::make_shared<State>(std::move(model), std::move(backend))) {
  state_->thread = std::thread([state = state_] { state->serve(); });
}

Session::~Session() {
  {
    const std::lock_guard lock(state_->queue_mutex);
    state_->closing = true;
  }
  state_->wake.notify_one();
  // A completion may drop the last reference to its session.
  if (state_->thread.get_id() == std::this_thread::get_id()) {
    state_->thread.detach();
  } else {
    state_->thread.join();
  }
}

const Graph& Session::model() const { return *state_->model; }

const std::shared_ptr<Backend>& Session::backend() const { return state_->backend; }

std::shared_ptr<Program> Session::prepare(const PlanRequest& request) {
  std::unique_lock lock(state_->programs_mutex);
  if (const auto* known = state_->programs.find(request)) return *known;
  lock.unlock();
  std::shared_ptr<Program> program = state_->make_program(compile_for(*backend(), model(), request));
  lock.lock();
  if (const auto* made_meanwhile = state_->programs.find(request)) return *made_meanwhile;
  return state_->programs.insert(request, std::move(program));
}

void Session::submit(Job& job) {
  // The job may complete, and its owner close the session, as soon as the lock is released.
  const std::lock_guard lock(state_->queue_mutex);
  state_->queue.push_back(&job);
  state_->wake.notify_one();
}

std::vector<Tensor> Session::run(const std::map<std::string, Tensor>& inputs,
                                 const std::vector<std::string>& outputs) {
  if (state_->thread.get_id() == std::this_thread::get_id())
    fail("a completion cannot wait for its own session");
  Job job{prepare(request_for(model(), inputs, outputs))};
  const Graph& graph = job.program->plan().graph;
  for (const ValueId id : graph.inputs) {
    const Value& input = graph.values[id];
    job.inputs.push_back(convert_exactly(model(), inputs.at(input.name), input));
  }

  std::mutex mutex;
  std::condition_variable finished;
  bool is_done = false;
  job.done = [&](Job&) {
    const std::lock_guard lock(mutex);
    is_done = true;
    finished.notify_one();
  };
  submit(job);
  std::unique_lock lock(mutex);
  finished.wait(lock, [&] { return is_done; });
  if (job.error) std::rethrow_exception(job.error);
  return std::move(job.outputs);
}

}  // namespace sinew
