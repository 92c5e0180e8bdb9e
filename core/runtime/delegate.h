#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/runtime/backend.h"

namespace sinew {

/// What a back end also is, if it hands whole graphs to another runtime. That runtime fuses and lays out in
/// its own way, so the back end makes its own plans. Any thread may call it.
class Delegate {
 public:
  virtual ~Delegate() = default;

  /// As `sinew::compile`. Only this back end can prepare the plan.
  virtual Plan compile(const Graph& model, const PlanRequest& request) const = 0;
};

/// The plan that this back end can prepare.
inline Plan compile_for(const Backend& backend, const Graph& model, const PlanRequest& request) {
  const auto* delegate = dynamic_cast<const Delegate*>(&backend);
  return delegate ? delegate->compile(model, request) : compile(model, request);
}

/// Whether only running the plan shows the types of its graph's outputs. Its executable is then an
/// AllocatingExecutable.
inline bool has_free_outputs(const Plan& plan) {
  return std::ranges::any_of(plan.graph.outputs,
                             [&](ValueId id) { return !plan.graph.values[id].type.shape.is_fixed(); });
}

class AllocatingExecutable : public Executable {
 public:
  /// As `run`, into new tensors on the host.
  virtual std::vector<Tensor> run_allocating(std::span<const Tensor> inputs) = 0;
};

}  // namespace sinew
