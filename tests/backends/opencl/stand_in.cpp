#include "tests/backends/opencl/stand_in.h"

#include <CL/cl_ext.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "tests/support/replacing.h"

namespace {

using sinew::test::opencl_stand_in;

constexpr cl_mem_properties kDmabufHandle = 0x2067;

cl_mem import(cl_context context, int fd, size_t bytes, const char* route) {
  opencl_stand_in.fd = fd;
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (address == MAP_FAILED) return nullptr;
  opencl_stand_in.calls += route;
  return clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, address, nullptr);
}

cl_mem import_arm(cl_context context, cl_mem_flags, const cl_import_properties_arm* properties, void* fd,
                  size_t bytes, cl_int*) {
  if (properties[0] != CL_IMPORT_TYPE_ARM || properties[1] != CL_IMPORT_TYPE_DMA_BUF_ARM) return nullptr;
  return import(context, *static_cast<int*>(fd), bytes, "arm");
}

template <bool kAcquires>
cl_int hand_over(cl_command_queue, cl_uint, const cl_mem*, cl_uint, const cl_event*, cl_event*) {
  opencl_stand_in.calls += kAcquires ? " acquire" : " release";
  return CL_SUCCESS;
}

}  // namespace

EXPORTED cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void* value,
                                size_t* size) {
  if (what != CL_DEVICE_EXTENSIONS) return REAL(clGetDeviceInfo)(device, what, room, value, size);
  std::string own(1 << 16, '\0');
  const cl_int status = REAL(clGetDeviceInfo)(device, what, own.size(), own.data(), nullptr);
  const std::string all = opencl_stand_in.extensions + " " + own.substr(0, own.find('\0'));
  if (size) *size = all.size() + 1;
  if (value) std::memcpy(value, all.c_str(), std::min(room, all.size() + 1));
  return status;
}

EXPORTED void* clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char* name) {
  const std::map<std::string, void*> own{
      {"clImportMemoryARM", reinterpret_cast<void*>(import_arm)},
      {"clEnqueueAcquireExternalMemObjectsKHR", reinterpret_cast<void*>(hand_over<true>)},
      {"clEnqueueReleaseExternalMemObjectsKHR", reinterpret_cast<void*>(hand_over<false>)}};
  return own.contains(name) ? own.at(name) : REAL(clGetExtensionFunctionAddressForPlatform)(platform, name);
}

EXPORTED cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties* properties,
                                             cl_mem_flags, size_t bytes, void*, cl_int*) {
  if (properties[0] != kDmabufHandle) return nullptr;
  const int fd = static_cast<int>(properties[1]);
  cl_mem memory = import(context, fd, bytes, "khronos");
  if (memory) close(fd);
  return memory;
}

EXPORTED cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                             const cl_queue_properties* properties,
                                                             cl_int* status) {
  std::map<cl_queue_properties, cl_queue_properties> asked;
  for (; properties[0] != 0; properties += 2) asked[properties[0]] = properties[1];
  if (asked[CL_QUEUE_PRIORITY_KHR] == CL_QUEUE_PRIORITY_LOW_KHR) opencl_stand_in.calls += "low";
  return clCreateCommandQueue(context, device, asked[CL_QUEUE_PROPERTIES], status);
}

EXPORTED cl_int clFinish(cl_command_queue queue) {
  opencl_stand_in.calls += " finish";
  return REAL(clFinish)(queue);
}
