#include "gst-plugins/inference/tensor_filter.h"

#include <utility>

#include "backends/sessions.h"
#include "core/describe/model_stages.h"
#include "gst-plugins/interop/nnstreamer.h"

namespace sinew::gst {

TensorFilter::TensorFilter(ModelSettings settings)
    : settings_(std::move(settings)),
      model_(failing_as(ErrorKind::Model, [&] { return LoadedModel::load(find_model(settings_.name)); })),
      outputs_(settings_.outputs.empty() ? model_.description->default_outputs : settings_.outputs),
      inputs_(needed_inputs(*model_.graph, outputs_)) {}

std::vector<NamedTensor> TensorFilter::run(GstBuffer* buffer, const GstCaps* caps) {
  const std::vector<Tensor> given = read_tensor_stream(buffer, caps, *model_.graph, inputs_);
  std::map<std::string, Tensor> inputs;
  PlanRequest request{outputs_};
  for (size_t index = 0; index < given.size(); ++index) {
    inputs[inputs_[index]] = given[index];
    request.inputs.push_back({inputs_[index], given[index].shape()});
  }
  if (!session_) {
    BackendOptions options{.name = settings_.backend, .threads = settings_.threads};
    options.precision = settings_.precision;
    session_ = shared_sessions().open(model_.graph, options, request);
  }

  std::vector<NamedTensor> outputs;
  for (Tensor& tensor : session_->run(inputs, outputs_))
    outputs.push_back({outputs_[outputs.size()], std::move(tensor)});
  return outputs;
}

}  // namespace sinew::gst
