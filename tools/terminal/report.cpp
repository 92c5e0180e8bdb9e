#include "tools/terminal/report.h"

#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

namespace sinew::tools {

Json to_json(const std::string& name, const TensorType& type) {
  return {
      {"name", name}, {"dtype", concat(type.dtype)}, {"shape", Ints(type.shape.begin(), type.shape.end())}};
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
