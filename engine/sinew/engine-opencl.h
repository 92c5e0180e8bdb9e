/* Sinew on the application's own OpenCL queue. */
#ifndef SINEW_ENGINE_OPENCL_H
#define SINEW_ENGINE_OPENCL_H

#include <CL/cl.h>
#include <sinew/engine.h>

/* An in-order queue, which also names the context and the device. Sinew retains it, and puts the slices of
 * a submitted inference on it one at a time, from a thread of its own. */
SINEW_ENGINE_API SinewDevice* sinew_device_from_opencl(cl_command_queue queue,
                                                       const SinewDeviceOptions* options);

/* Retains a buffer of the same context, which holds its tensor rounded up to four bytes. */
SINEW_ENGINE_API SinewBuffer* sinew_buffer_from_opencl(SinewDevice* device, cl_mem buffer);

/* Queues the commands on an in-order queue of the same context and device, without waiting. */
SINEW_ENGINE_API bool sinew_commands_add_to_opencl(SinewCommands* commands, cl_command_queue queue);

#endif
