#include "tools/profile.h"

#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "core/base/file.h"

namespace sinew::tools {

Json to_json(const std::vector<StepTime>& steps) {
  Json list = Json::array();
  for (const StepTime& step : steps) {
    list.push_back({{"name", step.name},
                    {"kernel", step.kernel},
                    {"multiply_adds", step.multiply_adds},
                    {"ms", step.running_ms},
                    {"queued_ms", step.queued_ms},
                    {"submitted_ms", step.submitted_ms}});
  }
  return list;
}

void print_profile(const std::vector<StepTime>& steps, bool on_gpu) {
  double total = 0;
  for (const StepTime& step : steps) total += step.running_ms;
  std::cout << (on_gpu ? "  queued submitted running" : "      ms")
            << "   share  GMAC/s  kernel                        step\n";
  for (const StepTime& step : steps) {
    const bool has_rate = step.multiply_adds > 0 && step.running_ms > 0;
    std::cout << std::right;
    if (on_gpu)
      std::cout << std::setw(8) << with_decimals(step.queued_ms, 3) << std::setw(10)
                << with_decimals(step.submitted_ms, 3);
    std::cout << std::setw(8) << with_decimals(step.running_ms, 3) << std::setw(7)
              << with_decimals(total > 0 ? 100 * step.running_ms / total : 0, 1) << '%' << std::setw(8)
              << (has_rate ? with_decimals(step.multiply_adds / step.running_ms / 1e6, 1) : "") << "  "
              << std::left << std::setw(28) << step.kernel << "  " << step.name << '\n';
  }
  std::cout << '\n';
}

void write_trace(const std::string& path, const std::vector<StepTime>& steps, const DeviceInfo& device) {
  Json events = Json::array(
      {{{"ph", "M"}, {"pid", 1}, {"name", "process_name"}, {"args", {{"name", to_text(device)}}}}});
  double end_ms = 0;
  for (size_t index = 0; index < steps.size(); ++index) {
    const StepTime& step = steps[index];
    const double start_ms = std::max(step.start_ms, end_ms);
    end_ms = start_ms + step.running_ms;
    events.push_back({{"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"name", step.kernel},
                      {"ts", 1000 * start_ms},
                      {"dur", 1000 * step.running_ms},
                      {"args", {{"step", step.name}, {"multiply_adds", step.multiply_adds}}}});
    // Waits overlap, so they are asynchronous events, which get tracks of their own.
    double wait_end_ms = start_ms;
    for (const auto& [name, ms] : {std::pair{"submitted", step.submitted_ms}, {"queued", step.queued_ms}}) {
      if (ms <= 0) continue;
      for (const auto& [phase, at] : {std::pair{"b", std::max(wait_end_ms - ms, 0.0)}, {"e", wait_end_ms}}) {
        events.push_back({{"ph", phase},
                          {"pid", 1},
                          {"tid", 1},
                          {"cat", name},
                          {"name", name},
                          {"id", index},
                          {"ts", 1000 * at}});
      }
      wait_end_ms = std::max(wait_end_ms - ms, 0.0);
    }
  }
  write_file_atomically(path,
                        Json{{"traceEvents", events}}.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace sinew::tools
