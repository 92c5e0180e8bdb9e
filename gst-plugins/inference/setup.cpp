#include "gst-plugins/inference/setup.h"

#include <cstdio>

#include "backends/gpu/frames/frame_kernels.h"
#include "core/describe/model_info.h"
#include "core/pose/image_binding.h"
#include "gst-plugins/inference/shared_models.h"
#include "gst-plugins/video/video_stream.h"

namespace sinew::gst {
namespace {

std::optional<Size> parse_input_size(const std::string& text) {
  if (text.empty()) return std::nullopt;
  Size size;
  char rest = 0;
  if (std::sscanf(text.c_str(), "%5dx%5d %c", &size.width, &size.height, &rest) != 2 || size.width < 1 ||
      size.height < 1) {
    fail("input-size is '", text, "'; give a width and a height, such as input-size=385x257");
  }
  return size;
}

Size size_of_input(const LoadedModel& model, const ImageInput& input, const Wish& wish) {
  const std::optional<Size> asked = parse_input_size(wish.input_size);
  try {
    return input.size_for(wish.picture.value(), asked);
  } catch (const Error& error) {
    fail(model.choice.path, ": ", error.what());
  }
}

bool wants_default_tensors(const Wish& wish) {
  return wish.needs.default_tensors ||
         (!wish.needs.poses && wish.needs.tensors.empty() && wish.needs.pictures.empty());
}

/// Those that the host must see.
std::vector<std::string> wanted_tensors(const ModelDescription& model, const Wish& wish) {
  std::vector<std::string> names;
  const auto add = [&](const std::vector<std::string>& more) {
    for (const std::string& name : more) {
      if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    }
  };
  add(wish.outputs.empty() && wants_default_tensors(wish) ? model.default_outputs : wish.outputs);
  add(wish.needs.tensors);
  if (wish.needs.poses) {
    if (model.role == Role::None) fail(model.why_not_pose);
    add(model.pose_tensors);
    if (wish.needs.masks) add(model.mask_tensors);
  }
  for (const auto& [tensor, on_device] : wish.needs.pictures) {
    if (!on_device) add({picture_tensor(model, tensor)});
  }
  return names;
}

void add_device_tensors(Setup& setup, const Wish& wish) {
  setup.keep_on_device.assign(setup.outputs.size(), false);
  for (const PictureNeed& picture : wish.needs.pictures) {
    const std::string& name = picture_tensor(*setup.model.description, picture.tensor);
    if (std::ranges::count(setup.outputs, name) > 0) continue;
    setup.outputs.push_back(name);
    setup.keep_on_device.push_back(true);
  }
}

void suit_stream(gpu::Backend& backend, const Setup& setup, const Wish& wish) {
  const Time frame = wish.source.frame_duration.value_or(kUsualFrameDuration);
  backend.set_slice_budget(
      wish.slice_budget.value_or(std::chrono::duration_cast<std::chrono::microseconds>(frame / 2)));
  if (!wish.live) return;
  // Built here, these do not hold up a frame.
  backend.program(gpu::convert_kernel(wish.source.has_textures));
  if (wish.needs.poses) backend.program(gpu::paint_kernel());
  backend.tune_in_background(std::make_shared<Plan>(setup.program->plan()));
}

void open(Setup& setup, const Wish& wish, const PlanRequest& request) {
  BackendOptions options = wish.backend;
  if (options.name != "cpu") options.shared_device = wish.source.device;
  setup.session = shared_session(setup.model.graph, options, request);
  const std::shared_ptr<gpu::Backend> gpu = gpu::as_gpu(setup.session->backend());
  try {
    setup.program = setup.session->prepare(request);
    if (gpu) suit_stream(*gpu, setup, wish);
  } catch (const Error& error) {
    if (!gpu || options.name != "auto") throw;
    setup.gpu_failure = error.what();
    setup.session = shared_session(setup.model.graph, {.name = "cpu", .threads = options.threads}, request);
    setup.program = setup.session->prepare(request);
  }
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
    fail(model.path, ": input '", name, "' is ", declared, ", which the ", bytes.size(),
         " bytes given to set-input do not fill");
  }
  Tensor tensor(type);
  std::copy(bytes.begin(), bytes.end(), tensor.data());
  return tensor;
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

bool Wish::operator==(const Wish& other) const {
  const auto fields = [](const Wish& wish) {
    return std::tie(wish.model, wish.backend.name, wish.backend.threads, wish.backend.precision,
                    wish.slice_budget, wish.source, wish.live, wish.outputs, wish.input_size, wish.needs,
                    wish.supplied, wish.picture);
  };
  return fields(*this) == fields(other);
}

LoadedModel LoadedModel::load(const ModelChoice& choice) {
  if (choice.path.empty()) fail("no model is set; give one with model=FILE.onnx or model=FILE.tflite");
  std::shared_ptr<const Graph> graph = shared_model(choice.path);
  const ModelInfo info = ModelInfo::beside(*graph);
  return {choice, graph, describe(*graph, info), info.tensor_of_id()};
}

std::shared_ptr<const Setup> Setup::make(const LoadedModel& model, const Wish& wish) {
  auto setup = std::make_shared<Setup>();
  setup->model = model;
  setup->outputs = wanted_tensors(*model.description, wish);
  setup->keep_tensors = wants_default_tensors(wish) || !wish.outputs.empty() || !wish.needs.tensors.empty() ||
                        !wish.needs.pictures.empty();
  add_device_tensors(*setup, wish);

  PlanRequest request{.outputs = setup->outputs};
  for (const std::string& name : needed_inputs(*model.graph, setup->outputs)) {
    if (const auto given = wish.supplied.find(name); given != wish.supplied.end()) {
      setup->supplied.push_back({name, supplied_tensor(*model.graph, name, *given->second)});
      request.inputs.push_back({name, setup->supplied.back().tensor.shape()});
      continue;
    }
    const ImageInput* found = image_input(*model.description, name);
    if (!found) {
      fail(model.choice.path, ": input '", name, "' is ", model.graph->values[model.graph->find(name)].type,
           ", not an image. Supply it with infer's set-input signal, or set outputs to tensors that do not "
           "depend on it");
    }
    const ImageInput& image = *found;
    const Size size = size_of_input(model, image, wish);
    setup->inputs.push_back({&image, converted_type(image, size), size});
    request.inputs.push_back(converted_binding(image, size));
  }

  open(*setup, wish, request);
  // Folding can drop an input of which only the shape was used.
  const Graph& plan = setup->program->plan().graph;
  std::erase_if(setup->inputs, [&](const Input& input) {
    return std::none_of(plan.inputs.begin(), plan.inputs.end(),
                        [&](ValueId id) { return plan.values[id].name == input.image->name; });
  });
  if (setup->inputs.empty()) {
    fail(model.choice.path, ": none of ", join(setup->outputs), " depends on an image; name other outputs");
  }
  return setup;
}

std::vector<Tensor> Setup::job_inputs(std::vector<Tensor> images, int crops) const {
  const Graph& plan = program->plan().graph;
  for (size_t position = 0; position < plan.inputs.size(); ++position) {
    for (const auto& [name, tensor] : supplied) {
      if (name == plan.values[plan.inputs[position]].name)
        images.insert(images.begin() + position, repeated(tensor, crops));
    }
  }
  return images;
}

}  // namespace sinew::gst
