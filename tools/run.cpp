#include <glib.h>

#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <nlohmann/json.hpp>

#include "backends/registry.h"
#include "core/base/file.h"
#include "core/model/npy.h"
#include "core/runtime/session.h"
#include "tools/commands.h"
#include "tools/model_options.h"
#include "tools/originals.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

using Inputs = std::map<std::string, Tensor>;

/// Splits `NAME=FILE`, either of which may hold an equals sign. The name is empty for a bare file.
std::pair<std::string, std::string> split_argument(const Graph& model, const std::string& argument) {
  for (const ValueId id : model.inputs) {
    const std::string& name = model.values[id].name;
    if (argument.starts_with(name + "=")) return {name, argument.substr(name.size() + 1)};
  }
  const size_t equals = argument.find('=');
  if (equals == std::string::npos || access(argument.c_str(), F_OK) == 0) return {"", argument};
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

/// Bare files go to the needed inputs that are not named, in the model's order.
Inputs read_inputs(const Graph& model, const std::vector<std::string>& arguments,
                   const std::vector<std::string>& needed) {
  Inputs inputs;
  std::vector<std::string> bare;
  for (const std::string& argument : arguments) {
    const auto [name, file] = split_argument(model, argument);
    if (name.empty()) {
      bare.push_back(file);
      continue;
    }
    const auto is_named = [&, &wanted = name](ValueId id) { return model.values[id].name == wanted; };
    if (std::none_of(model.inputs.begin(), model.inputs.end(), is_named)) {
      fail(model.path, " has no input named '", name, "'. The inputs needed are: ", join(needed));
    }
    if (!inputs.emplace(name, read_npy(file)).second) fail("input '", name, "' is given twice");
  }
  auto next = bare.begin();
  for (const std::string& name : needed) {
    if (inputs.contains(name)) continue;
    if (next == bare.end())
      fail(model.path, ": input '", name, "' is missing: give --input ", name, "=FILE.npy");
    inputs[name] = read_npy(*next++);
  }
  if (next != bare.end()) fail("no input is left for ", *next, ". The inputs needed are: ", join(needed));
  return inputs;
}

void check_input_size(const ModelOptions& options, const Graph& model,
                      const std::vector<std::string>& outputs, const Inputs& inputs) {
  for (const InputBinding& binding : options.request(model, outputs).inputs) {
    const Shape& given = inputs.at(binding.name).shape();
    Shape wanted = binding.shape;
    if (wanted.rank() == 4) wanted[0] = given[0];
    if (given != wanted)
      fail("--input-size makes '", binding.name, "' ", wanted, ", but its file holds ", given);
  }
}

constexpr size_t kLongestStem = 200;

std::vector<std::string> file_names(const std::string& folder, const std::vector<std::string>& outputs) {
  std::map<std::string, std::string> owners;
  std::vector<std::string> files;
  for (const std::string& output : outputs) {
    std::string stem = output;
    std::ranges::replace(stem, '/', '_');
    // TFLite joins the names of fused operators, often into more than a file's name can hold.
    if (stem.size() > kLongestStem) {
      const char* cut = g_utf8_find_prev_char(stem.c_str(), stem.c_str() + kLongestStem - 8);
      stem = concat(stem.substr(0, cut - stem.c_str()), "-",
                    sha256(std::as_bytes(std::span(output))).substr(0, 8));
    }
    const std::string& owner = owners.emplace(stem, output).first->second;
    if (owner != output)
      fail("'", owner, "' and '", output, "' would both be saved as ", stem, ".npy: ask for one at a time");
    files.push_back(concat(folder, "/", stem, ".npy"));
  }
  return files;
}

/// An input is an original too, even if an earlier run wrote it.
void protect_originals(const std::vector<std::string>& files, const Graph& model,
                       const std::vector<std::string>& input_arguments) {
  for (const std::string& file : files) {
    for (const std::string& argument : input_arguments) {
      std::error_code absent;
      if (std::filesystem::equivalent(file, split_argument(model, argument).second, absent))
        fail(file, " is an input. Save to another folder, or replace it with --force");
    }
    protect_original(file, kOwnNpyHeaderEnd);
  }
}

std::string range_of(const Tensor& tensor) {
  if (tensor.count() == 0) return "empty";
  const Tensor numbers = tensor.as(DType::Float64);
  const auto [least, most] =
      std::minmax_element(numbers.data<double>(), numbers.data<double>() + numbers.count());
  return concat("from ", *least, " to ", *most);
}

}  // namespace

int run_command(CommandLine& line) {
  std::vector<std::string> input_arguments;
  std::string folder;
  bool force = false;
  line.option("input", "[NAME=]FILE.npy", input_arguments, "An input, in the model's own layout");
  line.option("save", "DIR", folder, "Write each output to DIR/NAME.npy");
  line.flag("force", force, "Let --save replace files that are not its own earlier results");
  const ModelOptions options(line);

  const auto model = options.load();
  PlanRequest request{options.outputs(*model)};
  const Inputs inputs = read_inputs(*model, input_arguments, needed_inputs(*model, request.outputs));
  if (!options.input_size.empty()) check_input_size(options, *model, request.outputs, inputs);
  for (const auto& [name, tensor] : inputs) request.inputs.push_back({name, tensor.shape()});
  const auto files = folder.empty() ? std::vector<std::string>{} : file_names(folder, request.outputs);
  if (!force) protect_originals(files, *model, input_arguments);

  Session session(model, choose_backend(options.backend_options(), *model, request));
  const std::vector<Tensor> results = session.run(inputs, request.outputs);
  Json report = to_json(session.backend()->info());
  for (size_t index = 0; index < results.size(); ++index) {
    Json entry = to_json(request.outputs[index], results[index].type());
    if (!files.empty()) {
      write_npy(files[index], results[index]);
      entry["file"] = files[index];
    }
    report["outputs"].push_back(entry);
    if (options.json) continue;
    std::cout << request.outputs[index] << ": " << results[index].type() << ", " << range_of(results[index])
              << (files.empty() ? "" : " -> " + files[index]) << '\n';
  }
  if (options.json) print_json(report);
  return 0;
}

}  // namespace sinew::tools
