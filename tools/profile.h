#pragma once

#include "tools/terminal/report.h"

// The ways to show the time of each step.

namespace sinew::tools {

Json to_json(const std::vector<StepTime>& steps);
void print_profile(const std::vector<StepTime>& steps, bool on_gpu);
/// In the Trace Event format, which Perfetto opens.
void write_trace(const std::string& path, const std::vector<StepTime>& steps, const DeviceInfo& device);
/// How each such file starts.
inline constexpr std::string_view kTraceStart = R"({"traceEvents":[{"ph":"M","pid":1,"name":"process_name",)";

}  // namespace sinew::tools
