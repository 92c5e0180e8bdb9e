#include "tools/model_options.h"

#include <charconv>

#include "core/describe/description.h"
#include "core/describe/model_stages.h"
#include "core/model/load.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

std::optional<Size> parse_size(const std::string& text) {
  if (text.empty()) return std::nullopt;
  Size size;
  const char* end = text.data() + text.size();
  const char* cross = std::from_chars(text.data(), end, size.width).ptr;
  if (*cross != 'x' || std::from_chars(cross + 1, end, size.height).ptr != end || size.width < 1 ||
      size.height < 1) {
    fail("--input-size takes WIDTHxHEIGHT, such as 385x385, not '", text, "'");
  }
  return size;
}

std::shared_ptr<const Graph> matrix_product(const std::string& sides) {
  constexpr int64_t kLongestSide = 16384;
  int64_t m = 0, n = 0, k = 0;
  char first = 0, second = 0;
  std::istringstream text(sides);
  text >> m >> first >> n >> second >> k;
  if (!text.eof() || first != ',' || second != ',' || std::min({m, n, k}) < 1 ||
      std::max({m, n, k}) > kLongestSide) {
    fail("--gemm takes M,N,K, each from 1 to ", kLongestSide, ", not '", sides, "'");
  }
  const Tensor matrix({DType::Float32, {k, n}});
  for (int64_t i = 0; i < matrix.count(); ++i)
    matrix.data<float>()[i] = static_cast<float>(i % 61 + 1) / 1024;
  const auto graph = std::make_shared<Graph>();
  graph->path = "gemm " + sides;
  graph->inputs = {graph->add_value({"a", {DType::Float32, {m, k}}})};
  graph->outputs = {graph->add_value({"product", {DType::Float32, {m, n}}})};
  graph->nodes = {
      {"MatMul", "product", {graph->inputs[0], graph->add_constant("b", matrix)}, graph->outputs}};
  return graph;
}

InputBinding bind_image(const Graph& model, const ImageInput& image, std::optional<Size> requested) {
  const Size size = image.size_for({0, 0, 1, 1}, requested);
  Shape shape = model.values[model.find(image.name)].type.shape;
  const int height_axis = shape.rank() - (image.channels_first ? 2 : 3);
  shape[height_axis] = size.height;
  shape[height_axis + 1] = size.width;
  shape[image.channels_first ? height_axis - 1 : height_axis + 2] = image.channels;
  if (shape[0] < 0) shape[0] = 1;
  return {image.name, shape};
}

}  // namespace

ModelOptions::ModelOptions(CommandLine& line, bool offers_gemm) {
  declare_cut(line);
  line.option("backend", "NAME", backend, "auto, cpu, vulkan, opencl, cuda or onnxruntime");
  line.option("provider", "NAME[,KEY=VALUE...]", provider,
              "ONNX Runtime's execution provider, with its options");
  line.option("threads", "N", threads, "CPU threads; 0 is one for each big core");
  line.option("precision", "NAME", precision, "auto, fp32, fp16 or int8");
  line.flag("json", json, "Print JSON");
  if (offers_gemm) line.option("gemm", "M,N,K", gemm, "In place of a model: M x K times a constant K x N");
  path = join(line.parse(!offers_gemm, 1));
  if (offers_gemm && path.empty() == gemm.empty()) fail("give either a MODEL or --gemm M,N,K");
}

ModelOptions ModelOptions::without_backend(CommandLine& line) {
  ModelOptions options;
  options.declare_cut(line);
  line.flag("json", options.json, "Print JSON");
  options.path = line.parse(1, 1).front();
  return options;
}

void ModelOptions::declare_cut(CommandLine& line) {
  line.option("outputs", "A,B,...", output_lists, "The tensors to compute, inner ones too");
  line.option("input-size", "WxH", input_size, "The picture's size, for a model with free sides");
}

std::shared_ptr<const Graph> ModelOptions::load() const {
  return gemm.empty() ? load_model(find_model(path)) : matrix_product(gemm);
}

BackendOptions ModelOptions::backend_options() const {
  for (const Precision candidate : {Precision::Auto, Precision::Fp32, Precision::Fp16, Precision::Int8}) {
    if (precision == name_of(candidate))
      return {.name = backend, .threads = threads, .precision = candidate, .provider = provider};
  }
  fail("--precision takes auto, fp32, fp16 or int8, not '", precision, "'");
}

std::vector<std::string> ModelOptions::outputs(const Graph& model) const {
  std::vector<std::string> names;
  for (const std::string& list : output_lists) {
    if (model.find(list) != kAbsent) {
      names.push_back(list);
      continue;
    }
    std::istringstream stream(list);
    for (std::string name; std::getline(stream >> std::ws, name, ',');) {
      name.erase(name.find_last_not_of(' ') + 1);
      if (!name.empty()) names.push_back(name);
    }
  }
  return names.empty() ? describe(model)->default_outputs : names;
}

PlanRequest ModelOptions::request(const Graph& model, const std::vector<std::string>& outputs) const {
  PlanRequest request{outputs};
  const std::optional<Size> size = parse_size(input_size);
  const std::vector<std::string> needed = needed_inputs(model, outputs);
  const auto description = describe(model);
  for (const ImageInput& image : description->image_inputs) {
    if (std::count(needed.begin(), needed.end(), image.name))
      request.inputs.push_back(bind_image(model, image, size));
  }
  if (size && request.inputs.empty()) fail(model.path, " takes no picture, so --input-size does not apply");
  return request;
}

}  // namespace sinew::tools
