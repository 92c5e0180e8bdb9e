#include "core/stream/stage_plan.h"

#include <cstdio>

#include "core/describe/model_info.h"
#include "core/stream/image_binding.h"

namespace sinew {
namespace {

std::optional<Size> parse_input_size(const std::string& text) {
  if (text.empty()) return std::nullopt;
  Size size;
  char rest = 0;
  if (std::sscanf(text.c_str(), "%5dx%5d %c", &size.width, &size.height, &rest) != 2 || size.width < 1 ||
      size.height < 1) {
    fail(ErrorKind::Settings, "input-size is '", text,
         "'; give a width and a height, such as input-size=385x257");
  }
  return size;
}

Size size_of_input(const LoadedModel& model, const ImageInput& input, const PlanConfig& config) {
  const std::optional<Size> asked = parse_input_size(config.model.input_size);
  try {
    return input.size_for(config.stream.value().picture, asked);
  } catch (const Error& error) {
    fail(ErrorKind::Settings, model.path, ": ", error.what());
  }
}

void choose_outputs(StagePlan& plan, const PlanConfig& config) {
  const ModelDescription& model = *plan.model.description;
  const Outputs& wanted = config.outputs;
  const auto add = [&](const std::vector<std::string>& names, bool on_device = false) {
    for (const std::string& name : names) {
      if (std::ranges::count(plan.outputs, name) > 0) continue;
      plan.outputs.push_back(name);
      plan.keep_on_device.push_back(on_device);
    }
  };
  const bool names_tensors = !wanted.tensors.empty() || !wanted.pictures.empty();
  const bool wants_defaults = wanted.default_tensors || (!wanted.poses && !names_tensors);
  add(config.model.outputs.empty() && wants_defaults ? model.default_outputs : config.model.outputs);
  add(wanted.tensors);
  if (wanted.poses) {
    if (model.role == Role::None) fail(ErrorKind::Model, model.why_not_pose);
    add(model.pose_tensors);
    if (wanted.masks) add(model.mask_tensors);
  }
  // A tensor stays on the device only if nobody needs it on the host.
  for (const bool on_device : {false, true}) {
    for (const PictureNeed& picture : wanted.pictures) {
      if (picture.on_device == on_device) add({picture.tensor_in(model)}, on_device);
    }
  }
  plan.gives_poses = wanted.poses;
  plan.gives_tensors = wants_defaults || names_tensors || !config.model.outputs.empty();
}

/// The last free side takes up the data, and any others are 1.
Tensor supplied_tensor(const Graph& model, const std::string& name, const std::vector<std::byte>& bytes) {
  const TensorType& declared = model.values[model.find(name)].type;
  TensorType type = declared;
  int stretched = -1;
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    if (type.shape[axis] != kFreeSide) continue;
    type.shape[axis] = 1;
    stretched = axis;
  }
  if (stretched >= 0 && type.bytes() > 0)
    type.shape[stretched] = static_cast<int64_t>(bytes.size() / type.bytes());
  if (type.bytes() != bytes.size()) {
    fail(ErrorKind::Settings, model.path, ": input '", name, "' is ", declared, ", which the ", bytes.size(),
         " bytes given to set-input do not fill");
  }
  Tensor tensor(type);
  std::copy(bytes.begin(), bytes.end(), tensor.data());
  return tensor;
}

PlanRequest bind_inputs(StagePlan& plan, const PlanConfig& config) {
  const Graph& graph = *plan.model.graph;
  PlanRequest request{.outputs = plan.outputs};
  for (const std::string& name : needed_inputs(graph, plan.outputs)) {
    if (const auto given = config.supplied.find(name); given != config.supplied.end()) {
      plan.supplied.push_back({name, supplied_tensor(graph, name, *given->second)});
      request.inputs.push_back({name, plan.supplied.back().tensor.shape()});
    } else if (const ImageInput* image = image_input(*plan.model.description, name)) {
      plan.inputs.push_back({image, size_of_input(plan.model, *image, config)});
      request.inputs.push_back(converted_binding(*image, plan.inputs.back().size));
    } else {
      fail(ErrorKind::Settings, plan.model.path, ": input '", name, "' is ",
           graph.values[graph.find(name)].type,
           ", not an image. Supply it with infer's set-input signal, or set outputs to tensors that do not "
           "depend on it");
    }
  }
  return request;
}

void prepare(StagePlan& plan, const PlanConfig& config, const PlanRequest& request, SessionPool& sessions) {
  const ModelSettings& settings = config.model;
  const bool is_auto = settings.backend == "auto" && settings.provider.empty();
  BackendOptions options{.name = "cpu", .threads = settings.threads, .provider = settings.provider};
  if (!is_auto || !config.avoids_gpu) {
    options.name = settings.backend;
    options.precision = settings.precision;
  }
  if (options.name != "cpu") options.shared_device = config.stream.value().device;
  plan.session = sessions.open(plan.model.graph, options, request);
  plan.may_leave_gpu = is_auto && plan.session->backend()->info().backend != "cpu";
  try {
    plan.program = plan.session->prepare(request);
    sessions.warm_up(plan, config);
  } catch (const Error& error) {
    if (!plan.may_leave_gpu) throw;
    plan.gpu_failure = error.what();
    PlanConfig on_cpu = config;
    on_cpu.avoids_gpu = true;
    prepare(plan, on_cpu, request, sessions);
  }
}

Tensor repeated(const Tensor& tensor, int times) {
  if (times == 1) return tensor;
  TensorType type{tensor.dtype(), tensor.shape().rank() == 0 ? Shape{1} : tensor.shape()};
  type.shape[0] *= times;
  Tensor result(type);
  for (int i = 0; i < times; ++i) std::copy_n(tensor.data(), tensor.bytes(), result.part(i, times).data());
  return result;
}

}  // namespace

LoadedModel LoadedModel::load(const std::string& path) {
  const std::shared_ptr<const Graph> graph = shared_model(path);
  const ModelInfo info = ModelInfo::beside(*graph);
  return {path, graph, describe(*graph, info), info.tensor_of_id()};
}

LoadedModel LoadedModel::load_part(const std::string& path) {
  const std::shared_ptr<const Graph> graph = shared_model(path);
  const auto description = describe_part(*graph);
  if (!description) fail(ErrorKind::Model, path, " is not a model of hands or faces");
  return {path, graph, description};
}

std::shared_ptr<const StagePlan> StagePlan::make(const LoadedModel& model, const PlanConfig& config,
                                                 SessionPool& sessions) {
  auto plan = std::make_shared<StagePlan>(StagePlan{.model = model});
  choose_outputs(*plan, config);
  prepare(*plan, config, bind_inputs(*plan, config), sessions);
  // Folding can drop an input of which only the shape was used.
  const Graph& graph = plan->program->plan().graph;
  std::erase_if(plan->inputs, [&](const Input& input) {
    return std::ranges::none_of(graph.inputs,
                                [&](ValueId id) { return graph.values[id].name == input.image->name; });
  });
  if (plan->inputs.empty()) {
    fail(ErrorKind::Settings, model.path, ": none of ", join(plan->outputs),
         " depends on an image; name other outputs");
  }
  return plan;
}

std::optional<size_t> StagePlan::input_named(const std::string& name) const {
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].image->name == name) return index;
  }
  if (image_input(*model.description, name)) return std::nullopt;
  std::vector<std::string> names;
  for (const ImageInput& input : model.description->image_inputs) names.push_back(input.name);
  fail(ErrorKind::Settings, model.path, " has no image input '", name,
       "'; set input to one of: ", join(names));
}

std::vector<Tensor> StagePlan::job_inputs(std::vector<Tensor> images, int crops) const {
  const Graph& graph = program->plan().graph;
  for (ptrdiff_t position = 0; position < std::ssize(graph.inputs); ++position) {
    for (const auto& [name, tensor] : supplied) {
      if (name == graph.values[graph.inputs[position]].name)
        images.insert(images.begin() + position, repeated(tensor, crops));
    }
  }
  return images;
}

}  // namespace sinew
