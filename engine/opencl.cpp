#include "backends/opencl/opencl.h"

#include <sinew/engine-opencl.h>

#include "engine/plan.h"

using namespace sinew;
using namespace sinew::engine;

SinewDevice* sinew_device_from_opencl(cl_command_queue queue, const SinewDeviceOptions* options) {
  return guarded([&] {
    const auto shared = std::make_shared<opencl::SharedDevice>();
    shared->queue = required(queue, "queue");
    return new SinewDevice{std::make_shared<Device>("opencl", options, shared)};
  });
}

SinewBuffer* sinew_buffer_from_opencl(SinewDevice* device, cl_mem buffer) {
  return guarded([&] {
    const Device& shared = *required(device, "device")->shared;
    return new_buffer(shared,
                      shared.shared_as<opencl::Device>("opencl").wrap_buffer(required(buffer, "buffer")));
  });
}

bool sinew_commands_add_to_opencl(SinewCommands* commands, cl_command_queue queue) {
  return guarded([&] {
    required(commands, "set of commands")->device->require_shared("opencl");
    commands->list->play_into(required(queue, "queue"));
    return true;
  });
}
