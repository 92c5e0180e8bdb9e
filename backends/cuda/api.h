#pragma once

#include <cstddef>

#include "backends/cuda/cuda.h"

// The part of CUDA's driver API and of NVRTC that Sinew uses, so that it builds without the toolkit. Each
// function is named by its exact symbol, in a version that every driver from CUDA 10.2 on exports. A test
// holds all of it against NVIDIA's headers.

struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphicsResource_st;
struct CUmod_st;

namespace sinew::cuda {

using Result = int;
using TextureObject = unsigned long long;

#define SINEW_CUDA_CONSTANTS(X)                                                  \
  X(kSuccess, 0, CUDA_SUCCESS)                                                   \
  X(kNotReady, 600, CUDA_ERROR_NOT_READY)                                        \
  X(kMaxThreadsPerBlock, 1, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)           \
  X(kMaxSharedBytes, 8, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)         \
  X(kMultiprocessors, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)              \
  X(kIntegrated, 18, CU_DEVICE_ATTRIBUTE_INTEGRATED)                             \
  X(kCapabilityMajor, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)          \
  X(kCapabilityMinor, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)          \
  X(kManagedMemory, 83, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY)                      \
  X(kPageableMemoryAccess, 88, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)       \
  X(kConcurrentManagedAccess, 89, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) \
  X(kHostRegisterSupported, 99, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED)     \
  X(kStreamNonBlocking, 1, CU_STREAM_NON_BLOCKING)                               \
  X(kCaptureThreadLocal, 1, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)                 \
  X(kEventBlockingSync, 1, CU_EVENT_BLOCKING_SYNC)                               \
  X(kEventDisableTiming, 2, CU_EVENT_DISABLE_TIMING)                             \
  X(kEventRecordExternal, 1, CU_EVENT_RECORD_EXTERNAL)                           \
  X(kHostAllocDeviceMap, 2, CU_MEMHOSTALLOC_DEVICEMAP)                           \
  X(kHostRegisterDeviceMap, 2, CU_MEMHOSTREGISTER_DEVICEMAP)                     \
  X(kAttachGlobal, 1, CU_MEM_ATTACH_GLOBAL)                                      \
  X(kAttachHost, 2, CU_MEM_ATTACH_HOST)                                          \
  X(kAttachSingle, 4, CU_MEM_ATTACH_SINGLE)                                      \
  X(kMemoryHost, 1, CU_MEMORYTYPE_HOST)                                          \
  X(kMemoryDevice, 2, CU_MEMORYTYPE_DEVICE)                                      \
  X(kMemoryArray, 3, CU_MEMORYTYPE_ARRAY)                                        \
  X(kMemoryUnified, 4, CU_MEMORYTYPE_UNIFIED)                                    \
  X(kResourceArray, 0, CU_RESOURCE_TYPE_ARRAY)                                   \
  X(kAddressClamp, 1, CU_TR_ADDRESS_MODE_CLAMP)                                  \
  X(kEglFrameArray, 0, CU_EGL_FRAME_TYPE_ARRAY)                                  \
  X(kEglFramePitch, 1, CU_EGL_FRAME_TYPE_PITCH)

#define SINEW_CONSTANT(name, value, nvidia_name) inline constexpr int name = value;
SINEW_CUDA_CONSTANTS(SINEW_CONSTANT)
#undef SINEW_CONSTANT

/// CUDA_MEMCPY2D.
struct Copy2d {
  struct Side {
    size_t left;
    size_t top;
    int memory;
    void* host;
    Address device;
    CUarray_st* array;
    size_t stride;
  };
  Side from;
  Side to;
  size_t width;
  size_t height;
};

/// CUDA_RESOURCE_DESC, for an array.
struct TextureSource {
  int type;
  CUarray_st* array;
  int unused[32];
};

/// CUDA_TEXTURE_DESC. Zeros ask for the nearest texel, by pixel coordinates, scaled to lie from 0 to 1.
struct TextureSampling {
  int address_modes[3];
  int filter;
  unsigned flags;
  int unused[21];
};

/// CUeglFrame.
struct EglFrame {
  void* planes[3];
  unsigned width;
  unsigned height;
  unsigned depth;
  unsigned pitch;
  unsigned plane_count;
  unsigned channels;
  int type;
  int color_format;
  int array_format;
};

#define SINEW_CUDA_FUNCTIONS(X)                                                                              \
  X(cuInit, unsigned flags)                                                                                  \
  X(cuDriverGetVersion, int* version)                                                                        \
  X(cuGetErrorName, Result error, const char** name)                                                         \
  X(cuGetErrorString, Result error, const char** text)                                                       \
  X(cuDeviceGetCount, int* count)                                                                            \
  X(cuDeviceGet, int* device, int ordinal)                                                                   \
  X(cuDeviceGetName, char* name, int size, int device)                                                       \
  X(cuDeviceGetAttribute, int* value, int attribute, int device)                                             \
  X(cuDevicePrimaryCtxRetain, CUctx_st** context, int device)                                                \
  X(cuDevicePrimaryCtxRelease, int device)                                                                   \
  X(cuCtxPushCurrent_v2, CUctx_st* context)                                                                  \
  X(cuCtxPopCurrent_v2, CUctx_st** context)                                                                  \
  X(cuCtxGetDevice, int* device)                                                                             \
  X(cuCtxGetStreamPriorityRange, int* least, int* greatest)                                                  \
  X(cuMemAlloc_v2, Address* address, size_t bytes)                                                           \
  X(cuMemAllocManaged, Address* address, size_t bytes, unsigned attachment)                                  \
  X(cuMemFree_v2, Address address)                                                                           \
  X(cuMemHostAlloc, void** host, size_t bytes, unsigned flags)                                               \
  X(cuMemFreeHost, void* host)                                                                               \
  X(cuMemHostRegister_v2, void* host, size_t bytes, unsigned flags)                                          \
  X(cuMemHostUnregister, void* host)                                                                         \
  X(cuMemHostGetDevicePointer_v2, Address* address, void* host, unsigned flags)                              \
  X(cuMemPrefetchAsync, Address address, size_t bytes, int device, CUstream_st* stream)                      \
  X(cuMemcpyAsync, Address to, Address from, size_t bytes, CUstream_st* stream)                              \
  X(cuMemcpyPeerAsync, Address to, CUctx_st* to_context, Address from, CUctx_st* from_context, size_t bytes, \
    CUstream_st* stream)                                                                                     \
  X(cuMemcpy2DAsync_v2, const Copy2d* copy, CUstream_st* stream)                                             \
  X(cuStreamCreateWithPriority, CUstream_st** stream, unsigned flags, int priority)                          \
  X(cuStreamDestroy_v2, CUstream_st* stream)                                                                 \
  X(cuStreamSynchronize, CUstream_st* stream)                                                                \
  X(cuStreamWaitEvent, CUstream_st* stream, CUevent_st* event, unsigned flags)                               \
  X(cuStreamAttachMemAsync, CUstream_st* stream, Address address, size_t bytes, unsigned attachment)         \
  X(cuStreamBeginCapture_v2, CUstream_st* stream, int mode)                                                  \
  X(cuStreamEndCapture, CUstream_st* stream, CUgraph_st** graph)                                             \
  X(cuEventCreate, CUevent_st** event, unsigned flags)                                                       \
  X(cuEventDestroy_v2, CUevent_st* event)                                                                    \
  X(cuEventRecord, CUevent_st* event, CUstream_st* stream)                                                   \
  X(cuEventQuery, CUevent_st* event)                                                                         \
  X(cuEventSynchronize, CUevent_st* event)                                                                   \
  X(cuEventElapsedTime, float* milliseconds, CUevent_st* start, CUevent_st* end)                             \
  X(cuGraphInstantiate, CUgraphExec_st** result, CUgraph_st* graph, void* node, char* log, size_t size)      \
  X(cuGraphDestroy, CUgraph_st* graph)                                                                       \
  X(cuGraphLaunch, CUgraphExec_st* graph, CUstream_st* stream)                                               \
  X(cuGraphExecDestroy, CUgraphExec_st* graph)                                                               \
  X(cuModuleLoadData, CUmod_st** module, const void* image)                                                  \
  X(cuModuleUnload, CUmod_st* module)                                                                        \
  X(cuModuleGetFunction, CUfunc_st** function, CUmod_st* module, const char* name)                           \
  X(cuLaunchKernel, CUfunc_st* function, unsigned groups_x, unsigned groups_y, unsigned groups_z,            \
    unsigned size_x, unsigned size_y, unsigned size_z, unsigned shared_bytes, CUstream_st* stream,           \
    void** arguments, void** extra)                                                                          \
  X(cuTexObjectCreate, TextureObject* texture, const TextureSource* source, const TextureSampling* sampling, \
    const void* view)                                                                                        \
  X(cuTexObjectDestroy, TextureObject texture)                                                               \
  X(cuGraphicsUnregisterResource, CUgraphicsResource_st* resource)

/// The first needs CUDA 11.1, and the others a driver that was built with EGL.
#define SINEW_CUDA_OPTIONAL_FUNCTIONS(X)                                                                   \
  X(cuEventRecordWithFlags, CUevent_st* event, CUstream_st* stream, unsigned flags)                        \
  X(cuGraphicsEGLRegisterImage, CUgraphicsResource_st** resource, void* image, unsigned flags)             \
  X(cuGraphicsResourceGetMappedEglFrame, EglFrame* frame, CUgraphicsResource_st* resource, unsigned index, \
    unsigned level)

#define SINEW_NVRTC_FUNCTIONS(X)                                                              \
  X(nvrtcVersion, int* major, int* minor)                                                     \
  X(nvrtcCreateProgram, void** program, const char* text, const char* name, int header_count, \
    const char* const* headers, const char* const* header_names)                              \
  X(nvrtcDestroyProgram, void** program)                                                      \
  X(nvrtcCompileProgram, void* program, int option_count, const char* const* options)         \
  X(nvrtcGetProgramLogSize, void* program, size_t* size)                                      \
  X(nvrtcGetProgramLog, void* program, char* log)                                             \
  X(nvrtcGetPTXSize, void* program, size_t* size)                                             \
  X(nvrtcGetPTX, void* program, char* ptx)

/// From CUDA 11.2 on.
#define SINEW_NVRTC_OPTIONAL_FUNCTIONS(X)           \
  X(nvrtcGetCUBINSize, void* program, size_t* size) \
  X(nvrtcGetCUBIN, void* program, char* cubin)      \
  X(nvrtcGetNumSupportedArchs, int* count)          \
  X(nvrtcGetSupportedArchs, int* architectures)

#define SINEW_POINTER(name, ...) Result (*name)(__VA_ARGS__) = nullptr;
struct Api {
  SINEW_CUDA_FUNCTIONS(SINEW_POINTER)
  SINEW_CUDA_OPTIONAL_FUNCTIONS(SINEW_POINTER)
  /// 1000 times the major version, plus 10 times the minor.
  int version = 0;
};

struct Nvrtc {
  SINEW_NVRTC_FUNCTIONS(SINEW_POINTER)
  SINEW_NVRTC_OPTIONAL_FUNCTIONS(SINEW_POINTER)
};
#undef SINEW_POINTER

/// The driver, loaded and started by the first call. Throws the reason if there is none.
const Api& api();
/// Loads the newest NVRTC whose code a driver of this version can run, or throws.
Nvrtc load_nvrtc(int driver_version);

/// The driver's words for an error, and its name.
std::string describe(Result error);

}  // namespace sinew::cuda
