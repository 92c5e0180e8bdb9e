#include "tools/terminal/report.h"

#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

namespace sinew::tools {

Json to_json(const std::string& name, const TensorType& type) {
  return {
      {"name", name}, {"dtype", concat(type.dtype)}, {"shape", Ints(type.shape.begin(), type.shape.end())}};
}

Json list_values(const Graph& graph, const std::vector<ValueId>& ids) {
  Json list = Json::array();
  for (const ValueId id : ids) list.push_back(to_json(graph.values[id].name, graph.values[id].type));
  return list;
}

void print_values(const char* label, const Json& list) {
  for (const Json& value : list) {
    std::cout << "  " << label << value["name"].get<std::string>() << ": "
              << value["dtype"].get<std::string>() << ' ' << Shape(value["shape"].get<Ints>()) << '\n';
  }
}

Json to_json(const DeviceInfo& device) {
  return {{"backend", device.backend},
          {"device", device.device},
          {"precision", name_of(device.precision)},
          {"software", device.is_software}};
}

void print_json(const Json& json) {
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

std::string to_text(const DeviceInfo& device) {
  return concat(device.backend, ": ", device.device, ", ", name_of(device.precision),
                device.is_software ? ", software driver" : "");
}

std::string with_decimals(double number, int decimals) {
  return concat(&std::fixed, std::setprecision(decimals), number);
}

}  // namespace sinew::tools
