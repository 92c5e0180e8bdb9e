#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/runtime/backend.h"

// What several commands print.

namespace sinew::tools {

using Json = nlohmann::ordered_json;

Json to_json(const std::string& name, const TensorType& type);
Json to_json(const DeviceInfo& device);
Json list_values(const Graph& graph, const std::vector<ValueId>& ids);
/// Prints such a list, one value on each line.
void print_values(const char* label, const Json& list);
/// Names from a model need not be UTF-8, so stray bytes are replaced.
void print_json(const Json& json);

/// The back end, the device and the precision.
std::string to_text(const DeviceInfo& device);
std::string with_decimals(double number, int decimals);

}  // namespace sinew::tools
