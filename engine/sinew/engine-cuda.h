/* Sinew in the application's own CUDA context. */
#ifndef SINEW_ENGINE_CUDA_H
#define SINEW_ENGINE_CUDA_H

#include <sinew/engine.h>

/* What CUcontext and CUstream, or cudaStream_t, point to. */
struct CUctx_st;
struct CUstream_st;

/* The context and the stream outlive all that Sinew makes in them. A submitted inference runs on a stream of
 * low priority, after all that is on `stream` by then. NULL is the default stream. */
SINEW_ENGINE_API SinewDevice* sinew_device_from_cuda(struct CUctx_st* context, struct CUstream_st* stream,
                                                     const SinewDeviceOptions* options);

/* `address` is a CUdeviceptr and a multiple of 16. The range holds its tensor rounded up to four bytes. */
SINEW_ENGINE_API SinewBuffer* sinew_buffer_from_cuda(SinewDevice* device, unsigned long long address,
                                                     size_t bytes);

/* Queues the commands on a stream of the device's context, without waiting. */
SINEW_ENGINE_API bool sinew_commands_add_to_cuda(SinewCommands* commands, struct CUstream_st* stream);

#endif
