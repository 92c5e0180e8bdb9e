#include "backends/cuda/context.h"

namespace sinew::cuda {
namespace {

/// An attribute that the driver is too old to know reads as zero.
int attribute(int device, int which) {
  int value = 0;
  return api().cuDeviceGetAttribute(&value, which, device) == kSuccess ? value : 0;
}

MemoryModel memory_model_of(int device) {
  if (!attribute(device, kIntegrated)) return MemoryModel::Discrete;
  if (attribute(device, kPageableMemoryAccess)) return MemoryModel::Coherent;
  // Registering host memory needs I/O coherency, and no attribute names that directly.
  return attribute(device, kHostRegisterSupported) ? MemoryModel::IoCoherent : MemoryModel::Incoherent;
}

/// The GTX 16 series has the instructions, and runs them on its ordinary units.
std::optional<gpu::MatrixUnit> tensor_cores_of(int architecture, std::string_view name) {
  if (architecture < 70 || name.find("GTX 16") != std::string_view::npos) return std::nullopt;
  return gpu::MatrixUnit{};
}

gpu::Limits limits_of(int device, int architecture) {
  return {.group_size = attribute(device, kMaxThreadsPerBlock),
          .shared_bytes = static_cast<size_t>(attribute(device, kMaxSharedBytes)),
          .buffer_bindings = kMaxBindings,
          .binding_bytes = size_t{1} << 31,
          .offset_alignment = 128,
          // sm_61 has the instructions, at a 64th of the speed.
          .half_arithmetic = architecture >= 53 && architecture != 61,
          .timestamps = true};
}

int device_of(CUctx_st* context) {
  const Current current(context);
  int device = 0;
  if (const Result error = api().cuCtxGetDevice(&device))
    fail(ErrorKind::Device, "cannot use the CUDA context: ", describe(error));
  return device;
}

}  // namespace

const Compiler& compiler() {
  static const Compiler instance(api().version);
  return instance;
}

Hardware::Hardware(int device)
    : device(device),
      architecture(attribute(device, kCapabilityMajor) * 10 + attribute(device, kCapabilityMinor)),
      memory_model(memory_model_of(device)),
      has_managed_memory(attribute(device, kManagedMemory)),
      shares_managed_memory(attribute(device, kConcurrentManagedAccess)) {
  std::array<char, 256> name{};
  if (const Result error = api().cuDeviceGetName(name.data(), name.size() - 1, device)) {
    fail(ErrorKind::Device, "cannot query CUDA device ", device, ": ", describe(error));
  }
  traits = {.backend = "cuda",
            .name = name.data(),
            .driver = concat("CUDA ", api().version / 1000, ".", api().version % 1000 / 10, ", NVRTC ",
                             compiler().version(), ", sm_", architecture),
            .prelude = "prelude.cu",
            .vendor = gpu::Vendor::Nvidia,
            .compute_units = attribute(device, kMultiprocessors),
            .matrices = tensor_cores_of(architecture, name.data()),
            .limits = limits_of(device, architecture)};
  try {
    compiler().check_supports(architecture);
  } catch (const Error& error) {
    traits.problem = concat(traits.name, ": ", error.what());
  }
}

Context::Context(SharedDevice handles)
    : handles(std::move(handles)), hardware(device_of(this->handles.context)) {
  if (!hardware.traits.problem.empty()) fail(ErrorKind::Device, hardware.traits.problem);
}

Event make_event(const ContextRef& context, unsigned flags) {
  const Current current(context);
  Event event(context);
  context->check(api().cuEventCreate(event.receive(), flags), "make an event");
  return event;
}

Stream make_stream(const ContextRef& context, gpu::Lane lane) {
  const Current current(context);
  int least = 0;
  int greatest = 0;
  context->check(api().cuCtxGetStreamPriorityRange(&least, &greatest), "query stream priorities");
  Stream stream(context);
  const int priority = lane == gpu::Lane::Frames ? greatest : least;
  context->check(api().cuStreamCreateWithPriority(stream.receive(), kStreamNonBlocking, priority),
                 "make a stream");
  return stream;
}

}  // namespace sinew::cuda
