#include <iostream>
#include <nlohmann/json.hpp>

#include "backends/registry.h"
#include "tools/commands.h"
#include "tools/terminal/report.h"

namespace sinew::tools {

int devices_command(CommandLine& line) {
  bool json = false;
  line.flag("json", json, "Print JSON");
  line.parse(0, 0);

  Json report = Json::array();
  std::vector<BackendStatus> statuses = list_backends();
  statuses.push_back(status_of_onnxruntime());
  for (const BackendStatus& status : statuses) {
    Json entry{{"backend", status.backend}, {"devices", Json::array()}, {"problem", status.problem}};
    for (const DeviceInfo& device : status.devices) {
      entry["devices"].push_back(to_json(device));
      if (!json) std::cout << to_text(device) << '\n';
    }
    if (!json && !status.problem.empty())
      std::cout << status.backend << ": not available: " << status.problem << '\n';
    report.push_back(entry);
  }
  if (json) print_json(report);
  return 0;
}

}  // namespace sinew::tools
