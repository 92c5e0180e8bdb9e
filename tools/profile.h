#pragma once

#include "tools/terminal/report.h"

// The ways to show the time of each step.

namespace sinew::tools {

Json to_json(const std::vector<StepTime>& steps);
void print_profile(const std::vector<StepTime>& steps, bool on_gpu);
/// In the Trace Event format, which Perfetto opens.
void write_trace(const std::string& path, const std::vector<StepTime>& steps, const DeviceInfo& device);

}  // namespace sinew::tools
