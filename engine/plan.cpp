#include "engine/plan.h"

#include "core/describe/model_stages.h"
#include "core/runtime/delegate.h"
#include "core/runtime/tensor_pool.h"

using namespace sinew;
using namespace sinew::engine;

namespace {

/// A SinewPort with what it points to.
class Port {
 public:
  explicit Port(std::string name) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  const TensorType& type() const { return type_; }
  const SinewPort* view() const { return &view_; }

  void describe(const TensorType& type) {
    type_ = type;
    dtype_ = concat(type.dtype);
    sides_.assign(type.shape.begin(), type.shape.end());
    view_ = {name_.c_str(), dtype_.c_str(), sides_.size(), sides_.data(), type.bytes(), nullptr};
  }

  void leave_undescribed() { view_ = {name_.c_str(), ""}; }

  void hold(Tensor result) {
    if (result && (result.type() != type_ || dtype_.empty())) describe(result.type());
    view_.data = result.data();
    result_ = std::move(result);
  }

 private:
  std::string name_;
  TensorType type_;
  std::string dtype_;
  std::vector<int64_t> sides_;
  Tensor result_;
  SinewPort view_{};
};

std::vector<Port> ports_of(const Graph& graph, const std::vector<ValueId>& values, bool are_known = true) {
  std::vector<Port> ports;
  // Ports point into themselves, so they must not move.
  ports.reserve(values.size());
  for (const ValueId id : values) {
    Port& port = ports.emplace_back(graph.values[id].name);
    are_known ? port.describe(graph.values[id].type) : port.leave_undescribed();
  }
  return ports;
}

PlanRequest request_of(const Graph& model, const SinewPlanOptions& options) {
  PlanRequest request;
  for (size_t index = 0; index < options.output_count; ++index)
    request.outputs.emplace_back(
        required(required(options.outputs, "list of outputs")[index], "output's name"));
  for (size_t index = 0; index < options.shape_count; ++index) {
    const SinewInputShape& given = required(options.shapes, "list of shapes")[index];
    InputBinding& input = request.inputs.emplace_back(InputBinding{required(given.name, "input's name")});
    if (std::ranges::count(model.inputs, model.find(input.name)) == 0)
      fail(model.path, ": there is no input named '", input.name, "'");
    for (size_t axis = 0; axis < given.rank; ++axis)
      input.shape.push_back(required(given.sides, "list of sides")[axis]);
  }
  return request;
}

const SinewBuffer& checked_buffer(SinewBuffer* const* buffers, size_t index, const Port& port) {
  const SinewBuffer* buffer = required(buffers, "list of buffers")[index];
  if (!buffer) fail("the buffer for '", port.name(), "' is NULL");
  // Kernels read and write whole words.
  const size_t needed = buffer->storage ? (port.type().bytes() + 3) / 4 * 4 : port.type().bytes();
  if (buffer->bytes < needed) {
    fail("'", port.name(), "' is ", port.type(), " and needs ", needed, " bytes, but its buffer has ",
         buffer->bytes);
  }
  return *buffer;
}

std::vector<Tensor> device_tensors(SinewBuffer* const* buffers, const std::vector<Port>& ports) {
  std::vector<Tensor> tensors;
  for (const Port& port : ports) {
    const SinewBuffer& buffer = checked_buffer(buffers, tensors.size(), port);
    if (!buffer.storage) fail("the buffer for '", port.name(), "' must be on the device, not on the host");
    tensors.emplace_back(port.type(), buffer.storage, buffer.offset);
  }
  return tensors;
}

}  // namespace

struct SinewPlan {
  SinewPlan(std::shared_ptr<Device> owner, const std::shared_ptr<Session>& session,
            const PlanRequest& request)
      : device(std::move(owner)),
        runner(session, session->prepare(request)),
        plan(runner.plan()),
        inputs(ports_of(plan->graph, plan->graph.inputs)),
        outputs(plan->tail ? ports_of(*plan->tail, plan->tail->outputs, false)
                           : ports_of(plan->graph, plan->graph.outputs, !has_free_outputs(*plan))) {
    device->time_slices(runner);
  }

  SinewStatus submit(SinewBuffer* const* sources, SinewBuffer* const* targets) {
    if (runner.is_busy()) return SINEW_BUSY;
    std::vector<Tensor> tensors;
    for (const Port& port : inputs)
      tensors.push_back(input_from(checked_buffer(sources, tensors.size(), port), port));
    std::vector<Tensor> results = targets ? outputs_in(targets) : std::vector<Tensor>();
    device->follow_application();
    for (Port& port : outputs) port.hold({});
    runner.start(std::move(tensors), 1, std::move(results));
    outcome.reset();
    return SINEW_OK;
  }

  SinewStatus poll() {
    device->backend()->pump();
    if (runner.has_result()) collect();
    if (runner.is_busy()) return SINEW_BUSY;
    if (!outcome) fail("nothing has been submitted");
    if (*outcome) std::rethrow_exception(*outcome);
    return SINEW_OK;
  }

  SinewCommands* record(SinewBuffer* const* sources, SinewBuffer* const* targets) const {
    const std::shared_ptr<Backend>& backend = device->backend();
    if (!gpu::as_gpu(backend)) fail("only a GPU has commands to record; on the CPU, use sinew_plan_submit()");
    const std::vector<Tensor> from = device_tensors(sources, inputs);
    const std::vector<Tensor> to = outputs_in(targets);
    std::unique_ptr<Executable> executable = backend->prepare(plan);
    // Recording may have to wait for weights that another inference is uploading, which needs the pump.
    auto list = std::async(std::launch::async,
                           [&] { return static_cast<gpu::Executable&>(*executable).record(from, to); });
    wait_pumping(*backend, list);
    return new SinewCommands{device, std::move(executable), list.get()};
  }

  const std::shared_ptr<Device> device;
  Runner runner;
  const std::shared_ptr<const Plan> plan;
  const std::vector<Port> inputs;
  std::vector<Port> outputs;

 private:
  Tensor input_from(const SinewBuffer& buffer, const Port& port) {
    if (buffer.storage) {
      if (!gpu::as_gpu(device->backend()))
        fail("the buffer for '", port.name(), "' is on a GPU, and the plan is not");
      return {port.type(), buffer.storage, buffer.offset};
    }
    Tensor copy = copies.take(port.type());
    std::copy_n(buffer.host, copy.bytes(), copy.data());
    return copy;
  }

  std::vector<Tensor> outputs_in(SinewBuffer* const* targets) const {
    if (plan->tail) {
      fail(plan->graph.path, ": the shapes of its outputs depend on data, so the CPU finishes them. Ask for ",
           "earlier tensors, or submit it with no output buffers");
    }
    if (!gpu::as_gpu(device->backend()))
      fail("on the CPU, submit with no output buffers and read SinewPort.data");
    return device_tensors(targets, outputs);
  }

  void collect() {
    try {
      std::vector<Tensor> results = runner.take();
      for (size_t index = 0; index < results.size(); ++index) outputs[index].hold(std::move(results[index]));
      outcome = std::exception_ptr();
    } catch (...) {
      outcome = std::current_exception();
    }
  }

  TensorPool copies;
  /// How the last submission ended.
  std::optional<std::exception_ptr> outcome;
};

SinewPlan* sinew_plan_open(SinewDevice* device, const char* model, const SinewPlanOptions* options) {
  return guarded([&] {
    const std::shared_ptr<Device>& shared = required(device, "device")->shared;
    const std::shared_ptr<const Graph> graph = shared_model(find_model(required(model, "model")));
    const PlanRequest request = request_of(*graph, or_defaults(options));
    return new SinewPlan(shared, shared->open(graph, {}, request), request);
  });
}

void sinew_plan_free(SinewPlan* plan) { delete plan; }

const SinewPort* sinew_plan_input(const SinewPlan* plan, size_t index) {
  return plan && index < plan->inputs.size() ? plan->inputs[index].view() : nullptr;
}

const SinewPort* sinew_plan_output(const SinewPlan* plan, size_t index) {
  return plan && index < plan->outputs.size() ? plan->outputs[index].view() : nullptr;
}

SinewBuffer* sinew_buffer_from_host(const void* data, size_t bytes) {
  return guarded([&] {
    return new SinewBuffer{.host = static_cast<const std::byte*>(required(data, "data")), .bytes = bytes};
  });
}

void sinew_buffer_free(SinewBuffer* buffer) { delete buffer; }

SinewStatus sinew_plan_submit(SinewPlan* plan, SinewBuffer* const* inputs, SinewBuffer* const* outputs) {
  return guarded([&] { return required(plan, "plan")->submit(inputs, outputs); });
}

SinewStatus sinew_plan_poll(SinewPlan* plan) {
  return guarded([&] { return required(plan, "plan")->poll(); });
}

SinewStatus sinew_plan_wait(SinewPlan* plan) {
  return guarded([&] {
    required(plan, "plan")->runner.wait();
    return plan->poll();
  });
}

SinewCommands* sinew_plan_record(SinewPlan* plan, SinewBuffer* const* inputs, SinewBuffer* const* outputs) {
  return guarded([&] { return required(plan, "plan")->record(inputs, outputs); });
}

void sinew_commands_free(SinewCommands* commands) { delete commands; }
