#include <iostream>
#include <nlohmann/json.hpp>

#include "backends/registry.h"
#include "core/ops/operator.h"
#include "core/runtime/delegate.h"
#include "tools/commands.h"
#include "tools/model_options.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

std::map<std::string, int> count_operators(const Graph& graph) {
  std::map<std::string, int> counts;
  for (const Node& node : graph.nodes) ++counts[node.op];
  return counts;
}

Json describe_file(const Graph& model) {
  Json report{{"model", model.path},
              {"inputs", list_values(model, model.inputs)},
              {"outputs", list_values(model, model.outputs)},
              {"operators", count_operators(model)},
              {"unsupported", Json::array()}};
  for (const auto& [op, count] : count_operators(model)) {
    if (!find_operator(op)) report["unsupported"].push_back(op);
  }
  return report;
}

Json describe_plan(const Graph& model, const PlanRequest& request, Backend& backend) {
  const auto plan = std::make_shared<const Plan>(compile_for(backend, model, request));
  const ExecutableInfo info = backend.prepare(plan)->info();
  Json report{{"inputs", list_values(plan->graph, plan->graph.inputs)},
              {"outputs", list_values(plan->graph, plan->graph.outputs)},
              {"operators", count_operators(plan->graph)},
              {"multiply_adds", plan->multiply_adds},
              {"steps", info.steps},
              {"arena_bytes", info.arena_bytes},
              {"weight_bytes", info.weight_bytes},
              {"left_to_cpu", info.left_to_cpu}};
  if (plan->tail) report["host_tail"] = count_operators(*plan->tail);
  return report;
}

Json list_tensors(const Graph& model) {
  Json list = Json::array();
  for (const Node& node : model.nodes) {
    for (const ValueId id : node.outputs) {
      if (id != kAbsent) list.push_back({{"name", model.values[id].name}, {"operator", node.op}});
    }
  }
  return list;
}

std::string counts_text(const Json& counts) {
  std::vector<std::string> parts;
  for (const auto& entry : counts.items())
    parts.push_back(concat(entry.value().get<int>(), " ", entry.key()));
  return join(parts);
}

void print_section(const std::string& title, const Json& section) {
  const auto print_names = [&](const char* key, const char* label) {
    const auto names = section.value(key, std::vector<std::string>{});
    if (!names.empty()) std::cout << "  " << label << join(names) << '\n';
  };
  const auto millions = [&](const char* key) { return with_decimals(section[key].get<double>() / 1e6, 1); };
  std::cout << title << '\n';
  if (section.contains("error")) {
    std::cout << "  cannot run: " << section["error"].get<std::string>() << '\n';
    return;
  }
  print_values("input  ", section["inputs"]);
  print_values("output ", section["outputs"]);
  std::cout << "  operators: " << counts_text(section["operators"]) << '\n';
  print_names("unsupported", "not supported: ");
  print_names("left_to_cpu", "left to the CPU: ");
  if (section.contains("host_tail")) {
    std::cout << "  then on the host, as shapes depend on data: " << counts_text(section["host_tail"])
              << '\n';
  }
  if (!section.contains("steps")) return;
  std::cout << "  " << millions("multiply_adds") << " million multiply-adds in " << section["steps"]
            << " steps; weights " << millions("weight_bytes") << " MB, arena " << millions("arena_bytes")
            << " MB\n";
}

void print_report(const Json& report, const DeviceInfo& device) {
  print_section(report["model"], report);
  for (const Json& tensor : report.value("tensors", Json::array())) {
    std::cout << "  tensor " << tensor["name"].get<std::string>() << " from "
              << tensor["operator"].get<std::string>() << '\n';
  }
  print_section("\nWhole, on " + to_text(device), report["whole"]);
  if (report["pruned"] != report["whole"]) print_section("\nPruned", report["pruned"]);
}

}  // namespace

int inspect_command(CommandLine& line) {
  bool lists_tensors = false;
  line.flag("tensors", lists_tensors, "Also list every tensor that --outputs can name");
  const ModelOptions options(line);
  const auto model = options.load();
  const auto backend = open_backend(options.backend_options());

  const auto try_plan = [&](const std::vector<std::string>& outputs) -> Json {
    try {
      return describe_plan(*model, options.request(*model, outputs), *backend);
    } catch (const Error& error) {
      return {{"error", error.what()}};
    }
  };
  std::vector<std::string> own;
  for (const ValueId id : model->outputs) own.push_back(model->values[id].name);
  const std::vector<std::string> wanted = options.outputs(*model);

  Json report = describe_file(*model);
  report.update(to_json(backend->info()));
  if (lists_tensors) report["tensors"] = list_tensors(*model);
  report["whole"] = try_plan(own);
  const Json pruned = wanted == own ? report["whole"] : try_plan(wanted);
  report["pruned"] = pruned;
  if (options.json) {
    print_json(report);
  } else {
    print_report(report, backend->info());
  }
  // What the file holds is shown even when it cannot run, since that is what helps to cut it.
  if (pruned.contains("error")) fail(pruned["error"].get<std::string>());
  return 0;
}

}  // namespace sinew::tools
