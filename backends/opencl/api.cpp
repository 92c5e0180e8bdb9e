#include "backends/opencl/api.h"

#include "core/base/error.h"

namespace sinew::opencl {
namespace {

constexpr std::pair<cl_int, std::string_view> kCauses[] = {
    {CL_DEVICE_NOT_AVAILABLE, "the device is not available"},
    {CL_COMPILER_NOT_AVAILABLE, "the driver has no compiler"},
    {CL_MEM_OBJECT_ALLOCATION_FAILURE, "out of device memory"},
    {CL_OUT_OF_RESOURCES, "the device is out of resources, or was lost"},
    {CL_OUT_OF_HOST_MEMORY, "out of host memory"},
    {CL_IMAGE_FORMAT_NOT_SUPPORTED, "the image format is not supported"},
    {CL_BUILD_PROGRAM_FAILURE, "the compiler refused it"},
    {CL_MAP_FAILURE, "the memory cannot be mapped"},
    {CL_MISALIGNED_SUB_BUFFER_OFFSET, "an offset is not aligned"},
    {CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "earlier work failed"},
    {CL_INVALID_CONTEXT, "an object belongs to another context"},
    {CL_INVALID_COMMAND_QUEUE, "the queue is not valid, or the device was lost"},
    {CL_INVALID_MEM_OBJECT, "a buffer or image is not valid"},
    {CL_INVALID_IMAGE_SIZE, "the image is too large"},
    {CL_INVALID_KERNEL_NAME, "it has no entry point"},
    {CL_INVALID_ARG_SIZE, "the parameters are not those of the kernel"},
    {CL_INVALID_KERNEL_ARGS, "the bindings are not those of the kernel"},
    {CL_INVALID_WORK_GROUP_SIZE, "the work-group is too large"},
    {CL_INVALID_OPERATION, "the driver does not allow it"},
    {CL_INVALID_BUFFER_SIZE, "the buffer is too large"},
};

}  // namespace

std::string describe(cl_int status) {
  for (const auto& [code, cause] : kCauses) {
    if (code == status) return concat(cause, " (OpenCL error ", status, ")");
  }
  return concat("OpenCL error ", status);
}

}  // namespace sinew::opencl
