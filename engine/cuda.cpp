#include "backends/cuda/cuda.h"

#include <sinew/engine-cuda.h>

#include "engine/plan.h"

using namespace sinew;
using namespace sinew::engine;

SinewDevice* sinew_device_from_cuda(CUctx_st* context, CUstream_st* stream,
                                    const SinewDeviceOptions* options) {
  return guarded([&] {
    const auto shared = std::make_shared<cuda::SharedDevice>();
    shared->context = required(context, "context");
    const auto device = std::make_shared<Device>("cuda", options, shared);
    device->follow_application = [&api = device->shared_as<cuda::Device>("cuda"), stream] {
      api.order(stream, api.stream(gpu::Lane::Inference));
    };
    return new SinewDevice{device};
  });
}

SinewBuffer* sinew_buffer_from_cuda(SinewDevice* device, unsigned long long address, size_t bytes) {
  return guarded([&] {
    const Device& shared = *required(device, "device")->shared;
    return new_buffer(shared, shared.shared_as<cuda::Device>("cuda").wrap_buffer(address, bytes, nullptr));
  });
}

bool sinew_commands_add_to_cuda(SinewCommands* commands, CUstream_st* stream) {
  return guarded([&] {
    required(commands, "set of commands")->device->require_shared("cuda");
    commands->list->play_into(stream);
    return true;
  });
}
