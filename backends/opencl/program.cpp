#include "backends/opencl/program.h"

#include <algorithm>
#include <utility>

namespace sinew::opencl {

Program::Program(ConnectionRef connection, gpu::KernelSpec kernel, const std::string& text,
                 std::span<const std::byte> binary)
    : spec(std::move(kernel)), connection_(std::move(connection)) {
  binary.empty() ? compile(text) : load(binary);
  // The more registers a kernel takes, the fewer threads it may have.
  const auto most = query<size_t>(clGetKernelWorkGroupInfo, make_kernel().get(), connection_->device,
                                  CL_KERNEL_WORK_GROUP_SIZE);
  const auto [x, y, z] = spec.group_size;
  if (std::cmp_greater(x * y * z, most))
    connection_->refuse(concat("it needs ", x * y * z, " threads, and may have ", most), "build ", spec.file);
}

void Program::load(std::span<const std::byte> binary) {
  cl_int status = CL_SUCCESS;
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  program_.reset(clCreateProgramWithBinary(connection_->context(), 1, &connection_->device, &size, &bytes,
                                           nullptr, &status));
  connection_->check(status == CL_SUCCESS ? build() : status, "load the binary of ", spec.file);
}

void Program::compile(const std::string& text) {
  const char* source = text.c_str();
  cl_int status = CL_SUCCESS;
  program_.reset(clCreateProgramWithSource(connection_->context(), 1, &source, nullptr, &status));
  connection_->check(status, "build ", spec.file);
  status = build();
  if (status == CL_SUCCESS) return;
  const std::string log =
      query_text(clGetProgramBuildInfo, program_.get(), connection_->device, CL_PROGRAM_BUILD_LOG);
  connection_->refuse(concat(describe(status), "\n", log), "build ", spec.file);
}

// No relaxed mathematics, since kernels compare with infinities.
cl_int Program::build() const {
  return clBuildProgram(program_.get(), 1, &connection_->device, "-cl-std=CL1.2 -cl-mad-enable -w", nullptr,
                        nullptr);
}

// A shared context may have more devices than ours, and each has a place in these lists.
std::vector<std::byte> Program::binary() const {
  const auto count = query<cl_uint>(clGetProgramInfo, program_.get(), CL_PROGRAM_NUM_DEVICES);
  const auto get = [&](cl_program_info what, auto& list) {
    connection_->check(
        clGetProgramInfo(program_.get(), what, std::span(list).size_bytes(), list.data(), nullptr), "save ",
        spec.file);
  };
  std::vector<cl_device_id> devices(count);
  std::vector<size_t> sizes(count);
  get(CL_PROGRAM_DEVICES, devices);
  get(CL_PROGRAM_BINARY_SIZES, sizes);
  const size_t own = std::ranges::find(devices, connection_->device) - devices.begin();
  std::vector<std::byte> binary(sizes.at(own));
  std::vector<std::byte*> places(count);
  places[own] = binary.data();
  get(CL_PROGRAM_BINARIES, places);
  return binary;
}

OwnedKernel Program::make_kernel() const {
  cl_int status = CL_SUCCESS;
  OwnedKernel kernel(clCreateKernel(program_.get(), "sinew_kernel", &status));
  connection_->check(status, "load ", spec.file);
  return kernel;
}

}  // namespace sinew::opencl
