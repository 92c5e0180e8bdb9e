#include "backends/registry.h"

#include <glib.h>

#include <mutex>

#include "backends/cpu/backend.h"
#include "backends/cpu/processor.h"
#include "backends/gpu/backend.h"
#include "backends/modules.h"
#include "backends/onnxruntime_module.h"
#include "backends/race.h"

namespace sinew {
namespace {

constexpr const char* kOnnxRuntime = "onnxruntime";

/// Lower is better.
auto rank_of(const gpu::Traits& device) { return std::pair(!device.problem.empty(), device.is_software); }

/// The first real GPU that can be used, or else the first device. SINEW_DEVICE narrows them down by a part of
/// the name.
size_t pick_device(const std::vector<gpu::Traits>& devices) {
  const char* wanted = g_getenv("SINEW_DEVICE");
  std::optional<size_t> best;
  std::vector<std::string> names;
  for (size_t index = 0; index < devices.size(); ++index) {
    names.push_back(devices[index].name);
    if (wanted && names.back().find(wanted) == std::string::npos) continue;
    if (!best || rank_of(devices[index]) < rank_of(devices[*best])) best = index;
  }
  if (!best)
    fail(ErrorKind::Device, "SINEW_DEVICE is '", wanted ? wanted : "",
         "', and the devices are: ", join(names));
  return *best;
}

/// Back ends share a device while it is open, so that two models can read one frame in its memory.
std::shared_ptr<gpu::Device> open_once(gpu::Driver& driver, size_t index) {
  static std::mutex mutex;
  static std::map<std::pair<gpu::Driver*, size_t>, std::weak_ptr<gpu::Device>> devices;
  const std::lock_guard lock(mutex);
  std::weak_ptr<gpu::Device>& known = devices[{&driver, index}];
  std::shared_ptr<gpu::Device> device = known.lock();
  if (!device) known = device = driver.open(index);
  return device;
}

std::shared_ptr<gpu::Device> open_device(const BackendOptions& options) {
  gpu::Driver& driver = load_driver(options.name);
  if (options.shared_device) {
    if (auto device = driver.adopt(options.shared_device)) return device;
  }
  return open_once(driver, pick_device(driver.devices()));
}

/// Calls `visit` for each module that loads. Under `auto`, those that do not, or have no device, are no
/// fault.
template <typename Visit>
void for_each_driver(Visit visit) {
  for (const std::string_view name : kGpuBackends) {
    try {
      visit(load_driver(name));
    } catch (const Error& error) {
      g_log("Sinew", G_LOG_LEVEL_INFO, "no %s back end: %s", name.data(), error.what());
    }
  }
}

std::shared_ptr<gpu::Device> adopt_real_device(const std::shared_ptr<SharedDevice>& shared) {
  std::shared_ptr<gpu::Device> device;
  for_each_driver([&](gpu::Driver& driver) { device = device ? device : driver.adopt(shared); });
  return device && !device->traits().is_software ? device : nullptr;
}

std::vector<Contender> real_gpus(const BackendOptions& options) {
  std::vector<Contender> contenders;
  for_each_driver([&](gpu::Driver& driver) {
    const std::vector<gpu::Traits> devices = driver.devices();
    for (size_t index = 0; index < devices.size(); ++index) {
      const gpu::Traits& traits = devices[index];
      if (traits.is_software || !traits.problem.empty()) continue;
      contenders.push_back(
          {concat(traits.backend, " ", index, " ", traits.name, " ", traits.driver),
           [&driver, index, options] { return gpu::make_backend(open_once(driver, index), options); }});
    }
  });
  return contenders;
}

const onnxruntime::Module& onnxruntime_module() {
  return *reinterpret_cast<decltype(&sinew_onnxruntime)>(
      load_module(kOnnxRuntime, "", "sinew_onnxruntime"))();
}

/// Naming a provider is naming its back end.
bool wants_onnxruntime(const BackendOptions& options) {
  if (options.name == kOnnxRuntime) return true;
  if (options.provider.empty()) return false;
  if (options.name == "auto") return true;
  fail(ErrorKind::Settings, "provider is '", options.provider,
       "', which needs the onnxruntime back end, not ", options.name);
}

std::shared_ptr<Backend> open_onnxruntime(const BackendOptions& options) try {
  return failing_as(ErrorKind::Device, [&] { return onnxruntime_module().open_backend(options); });
} catch (const Error& error) {
  fail(error.kind(), "cannot open the onnxruntime back end: ", error.what());
}

}  // namespace

std::vector<BackendStatus> list_backends() {
  std::vector<BackendStatus> statuses{{"cpu", {cpu::open_backend({.threads = 1})->info()}}};
  for (const std::string_view name : kGpuBackends) {
    BackendStatus& status = statuses.emplace_back(BackendStatus{std::string(name)});
    try {
      for (const gpu::Traits& traits : load_driver(name).devices()) {
        if (traits.problem.empty()) {
          status.devices.push_back(gpu::describe(traits, Precision::Auto));
        } else {
          status.problem += (status.problem.empty() ? "" : ". ") + traits.problem;
        }
      }
    } catch (const Error& error) {
      status.problem = error.what();
    }
  }
  return statuses;
}

BackendStatus status_of_onnxruntime() try {
  return {kOnnxRuntime, onnxruntime_module().providers()};
} catch (const Error& error) {
  return {.backend = kOnnxRuntime, .problem = error.what()};
}

std::shared_ptr<Backend> open_backend(const BackendOptions& options) {
  if (wants_onnxruntime(options)) return open_onnxruntime(options);
  if (options.name == "auto" || options.name == "cpu") return cpu::open_backend(options);
  if (std::ranges::count(kGpuBackends, options.name) == 0) {
    fail(ErrorKind::Settings, "there is no back end named '", options.name, "'. Choose from auto, cpu, ",
         join(kGpuBackends), ", ", kOnnxRuntime);
  }
  try {
    return gpu::make_backend(open_device(options), options);
  } catch (const Error& error) {
    fail(ErrorKind::Device, "cannot open the ", options.name, " back end: ", error.what());
  }
}

std::shared_ptr<Backend> choose_backend(const BackendOptions& options, const Graph& model,
                                        const PlanRequest& request) {
  if (options.name != "auto" || wants_onnxruntime(options)) return open_backend(options);
  // Only the CPU computes in 8-bit integers.
  if (options.precision == Precision::Int8) return open_backend(options);
  // The frames are on that device already, and any other choice would copy each of them.
  if (options.shared_device) {
    if (const auto device = adopt_real_device(options.shared_device))
      return gpu::make_backend(device, options);
  }
  std::vector<Contender> contenders = may_have_gpu() ? real_gpus(options) : std::vector<Contender>{};
  if (contenders.empty()) return open_backend(options);

  // The CPU may lack halves, and must still take part.
  BackendOptions on_cpu = options;
  if (on_cpu.precision == Precision::Fp16) on_cpu.precision = Precision::Auto;
  contenders.insert(contenders.begin(), {concat(cpu::processor_name(), " ", options.threads, " ",
                                                static_cast<int>(options.precision)),
                                         [on_cpu] { return cpu::open_backend(on_cpu); }});
  return race(contenders, std::make_shared<const Plan>(compile(model, request)));
}

}  // namespace sinew
