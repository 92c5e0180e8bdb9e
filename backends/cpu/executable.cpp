#include "backends/cpu/executable.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "backends/cpu/rewrite.h"
#include "backends/cpu/schedule.h"
#include "core/compile/arena.h"

namespace sinew::cpu {
namespace {

/// A value that lives in one of the caller's tensors.
struct Binding {
  ValueId value;
  Shape shape;
  size_t position;
  size_t byte_offset;
};

/// The value whose memory another one lies in, and where.
struct Home {
  ValueId owner;
  size_t byte_offset = 0;
};

/// A tensor that starts within another. A view of some channels has gaps, which only its steps know of.
Tensor within(const Tensor& owner, const Shape& shape, size_t byte_offset) {
  return {{owner.dtype(), shape}, owner.storage(), owner.offset() + byte_offset};
}

/// The inputs or the outputs.
struct Port {
  std::string role;
  std::vector<std::string> names;
  std::vector<TensorType> types;
  std::vector<Binding> bindings;
  std::map<ValueId, size_t> positions;

  Port(std::string role, const Graph& graph, const std::vector<ValueId>& ids) : role(std::move(role)) {
    for (const ValueId id : ids) {
      positions.emplace(id, names.size());
      names.push_back(graph.values[id].name);
      types.push_back(graph.values[id].type);
    }
  }

  void check(std::span<const Tensor> tensors) const {
    if (tensors.size() != types.size())
      fail(ErrorKind::Settings, "the plan has ", types.size(), " ", role, "s, not ", tensors.size());
    for (size_t i = 0; i < types.size(); ++i) {
      if (!tensors[i].on_host()) fail(ErrorKind::Settings, role, " '", names[i], "' is not in host memory");
      if (tensors[i].type() != types[i])
        fail(ErrorKind::Settings, role, " '", names[i], "' must be ", types[i], ", not ", tensors[i].type());
    }
  }
};

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Target& target, std::shared_ptr<ThreadPool> pool, const Graph& graph)
      : pool_(std::move(pool)),
        path_(graph.path),
        inputs_("input", graph, graph.inputs),
        outputs_("output", graph, graph.outputs),
        values_(graph.values.size()) {
    Schedule planned = schedule(target, graph);
    steps_ = std::move(planned.steps);
    std::vector<Home> homes;
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) homes.push_back({id});
    for (const Alias& alias : planned.aliases) {
      homes[alias.value] = {homes[alias.source].owner, homes[alias.source].byte_offset + alias.byte_offset};
    }
    place_values(target, graph, homes);
    allocate_scratch();
    info_.steps = steps_.size();
    for (const auto& step : steps_) info_.weight_bytes += step->weight_bytes;
  }

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    run_steps(inputs, outputs, [](const Step&) {});
  }

  std::vector<StepTime> profile(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    using Clock = std::chrono::steady_clock;
    std::vector<StepTime> times;
    times.reserve(steps_.size());
    Clock::time_point start = Clock::now();
    run_steps(inputs, outputs, [&](const Step& step) {
      const std::chrono::duration<double, std::milli> taken = Clock::now() - start;
      times.push_back({step.name, step.kernel, step.multiply_adds, taken.count()});
      start = Clock::now();
    });
    return times;
  }

  ExecutableInfo info() const override { return info_; }

 private:
  /// From the first step that touches each owner's memory to the last.
  std::map<ValueId, Lifetime> lifetimes(const Graph& graph, const std::vector<Home>& homes) const {
    std::map<ValueId, Lifetime> lives;
    for (int index = 0; index < std::ssize(steps_); ++index) {
      for (const auto* ids : {&steps_[index]->reads, &steps_[index]->writes}) {
        for (const ValueId id : *ids) {
          if (id == kAbsent) continue;
          const ValueId owner = homes[id].owner;
          const Lifetime first_use{graph.values[owner].type.bytes(), index, index};
          lives.try_emplace(owner, first_use).first->second.last_step = index;
        }
      }
    }
    return lives;
  }

  void place_values(const Target& target, const Graph& graph, const std::vector<Home>& homes) {
    std::vector<Lifetime> blocks;
    std::map<ValueId, size_t> block_of;
    for (const auto& [id, life] : lifetimes(graph, homes)) {
      if (const auto& constant = graph.values[id].constant) {
        constants_.push_back(target.weights.share(
            "plain|" + constant->key, [&] { return std::make_shared<Tensor>(constant->load()); }));
        values_[id] = *constants_.back();
        info_.weight_bytes += life.bytes;
      } else if (!inputs_.positions.contains(id) && !outputs_.positions.contains(id)) {
        block_of[id] = blocks.size();
        blocks.push_back(life);
      }
    }
    const ArenaLayout layout = plan_arena(blocks, kHostAlignment);
    info_.arena_bytes += layout.bytes;
    arena_ = allocate_host(layout.bytes);
    for (ValueId id = 0; id < std::ssize(values_); ++id) {
      const TensorType& type = graph.values[id].type;
      const auto [owner, byte_offset] = homes[id];
      if (inputs_.positions.contains(owner)) {
        inputs_.bindings.push_back({id, type.shape, inputs_.positions[owner], byte_offset});
      } else if (outputs_.positions.contains(owner)) {
        outputs_.bindings.push_back({id, type.shape, outputs_.positions[owner], byte_offset});
      } else if (block_of.contains(owner)) {
        values_[id] = Tensor(type, arena_, layout.offsets[block_of[owner]] + byte_offset);
      } else if (values_[owner]) {
        values_[id] = within(values_[owner], type.shape, byte_offset);
      }
    }
  }

  /// A task has the same memory in every step, so that it stays in the cache of that task's core.
  void allocate_scratch() {
    std::vector<size_t> sizes;
    for (const auto& step : steps_) {
      sizes.resize(std::max<size_t>(sizes.size(), step->tasks));
      for (int task = 0; task < step->tasks; ++task) sizes[task] = std::max(sizes[task], step->scratch_bytes);
    }
    for (const size_t bytes : sizes) {
      scratch_.push_back(allocate_host(bytes));
      info_.arena_bytes += bytes;
    }
  }

  /// The caller's tensors are held only during a run, so that their pool can reuse them.
  class Borrowed {
   public:
    Borrowed(std::vector<Tensor>& values, const Port& port, std::span<const Tensor> tensors)
        : values_(values), port_(port) {
      port.check(tensors);
      for (const Binding& it : port.bindings)
        values[it.value] = within(tensors[it.position], it.shape, it.byte_offset);
    }
    ~Borrowed() {
      for (const Binding& it : port_.bindings) values_[it.value] = {};
    }

   private:
    std::vector<Tensor>& values_;
    const Port& port_;
  };

  template <typename AfterStep>
  void run_steps(std::span<const Tensor> inputs, std::span<const Tensor> outputs, AfterStep after_step) {
    const Borrowed borrowed_inputs(values_, inputs_, inputs);
    const Borrowed borrowed_outputs(values_, outputs_, outputs);
    ThreadPool::Inference inference(*pool_);
    for (const auto& next : steps_) {
      Step& step = *next;
      try {
        inference.run(step.tasks, [&](int task) {
          step.run(values_, {task, step.tasks}, scratch_[task]->host_address());
        });
      } catch (const Error& error) {
        fail(ErrorKind::Model, path_, ": node '", step.name, "': ", error.what());
      }
      after_step(step);
    }
  }

  std::shared_ptr<ThreadPool> pool_;
  std::string path_;
  Port inputs_;
  Port outputs_;
  std::vector<std::unique_ptr<Step>> steps_;
  std::vector<std::shared_ptr<const Tensor>> constants_;
  std::shared_ptr<Storage> arena_;
  /// For each task.
  std::vector<std::shared_ptr<Storage>> scratch_;
  std::vector<Tensor> values_;
  ExecutableInfo info_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Target& target, std::shared_ptr<ThreadPool> pool,
                                            const Plan& plan) {
  return std::make_unique<CpuExecutable>(target, std::move(pool), rewrite_for_cpu(plan.graph));
}

}  // namespace sinew::cpu
