#include <nanobind/stl/shared_ptr.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "core/describe/model_stages.h"
#include "python/native/sessions.h"
#include "python/native/threads.h"
#include "python/native/values.h"

namespace sinew::python {
namespace {

using Inputs = std::map<std::string, Tensor>;

/// Any model, pruned to some outputs and run on the caller's own tensors.
class Model : public std::enable_shared_from_this<Model> {
 public:
  explicit Model(ModelSettings settings) : settings_(std::move(settings)) {}

  void load() {
    graph_ = failing_as(ErrorKind::Model, [&] { return shared_model(find_model(settings_.name)); });
    if (settings_.outputs.empty()) {
      for (const ValueId id : graph_->outputs) settings_.outputs.push_back(graph_->values[id].name);
    }
    inputs_ = failing_as(ErrorKind::Settings, [&] { return needed_inputs(*graph_, settings_.outputs); });
  }

  const Graph& graph() const { return *graph_; }
  const std::vector<std::string>& inputs() const { return inputs_; }
  const std::vector<std::string>& outputs() const { return settings_.outputs; }

  std::vector<Tensor> run(const Inputs& inputs) {
    return failing_as(ErrorKind::Model, [&] { return session_for(inputs).run(inputs, settings_.outputs); });
  }

 private:
  /// It opens at the first run, since `backend=auto` compares the devices on real shapes.
  Session& session_for(const Inputs& inputs) {
    const std::lock_guard lock(opening_);
    if (session_) return *session_;
    PlanRequest request{settings_.outputs};
    for (const auto& [name, tensor] : inputs) request.inputs.push_back({name, tensor.shape()});
    const BackendOptions options{.name = settings_.backend,
                                 .threads = settings_.threads,
                                 .precision = settings_.precision,
                                 .provider = settings_.provider};
    session_ = sessions_.open(graph_, options, request);
    return *session_;
  }

  SessionPool& sessions_ = sessions();
  ModelSettings settings_;
  std::shared_ptr<const Graph> graph_;
  std::vector<std::string> inputs_;
  std::mutex opening_;
  std::shared_ptr<Session> session_;
};

std::shared_ptr<Model> open_model(nb::handle runtime, nb::handle outputs) {
  ModelSettings settings = to_model_settings(runtime);
  for (const nb::handle name : outputs) settings.outputs.push_back(to_string(name));
  auto model = make_for_this_process<Model>(std::move(settings));
  interruptibly([model] { model->load(); });
  return model;
}

nb::list describe_inputs(const Model& model) {
  nb::list inputs;
  for (const std::string& name : model.inputs()) {
    const TensorType& type = model.graph().values[model.graph().find(name)].type;
    nb::list shape;
    for (const int64_t side : type.shape) shape.append(side == kFreeSide ? nb::none() : nb::cast(side));
    inputs.append(nb::make_tuple(to_str(name), to_str(concat(type.dtype)), nb::tuple(shape)));
  }
  return inputs;
}

nb::list name_outputs(const Model& model) {
  nb::list names;
  for (const std::string& name : model.outputs()) names.append(to_str(name));
  return names;
}

nb::list run(Model& model, const nb::dict& arrays) {
  Inputs inputs;
  for (const auto& [key, array] : arrays) {
    const std::string name = to_string(key);
    inputs[name] = to_tensor(array, concat("input '", name, "'"));
  }
  const auto outputs = std::make_shared<std::vector<Tensor>>();
  interruptibly([model = model.shared_from_this(), inputs, outputs] { *outputs = model->run(inputs); });
  nb::list results;
  for (const Tensor& output : *outputs) results.append(to_array(output));
  return results;
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("open", open_model)
      .def("path", [](const Model& model) { return to_str(model.graph().path); })
      .def("inputs", describe_inputs)
      .def("outputs", name_outputs)
      .def("run", run);
}

}  // namespace sinew::python
