#pragma once

#include <CL/cl_ext.h>
#include <dlfcn.h>

#include <array>
#include <memory>
#include <string>

// OpenCL's C interface, in C++ terms.

namespace sinew::opencl {

template <auto release>
struct Releaser {
  template <typename Handle>
  void operator()(Handle handle) const {
    release(handle);
  }
};

template <typename Handle, auto release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<release>>;

using OwnedContext = Owned<cl_context, clReleaseContext>;
using OwnedEvent = Owned<cl_event, clReleaseEvent>;
using OwnedKernel = Owned<cl_kernel, clReleaseKernel>;
using OwnedMemory = Owned<cl_mem, clReleaseMemObject>;
using OwnedProgram = Owned<cl_program, clReleaseProgram>;
using OwnedQueue = Owned<cl_command_queue, clReleaseCommandQueue>;

/// Calls one of the clGet...Info functions. Zero if the driver has no answer.
template <typename Value, typename Get, typename... Arguments>
Value query(Get get, Arguments... arguments) {
  std::array<Value, 1> value{};
  get(arguments..., sizeof value, value.data(), nullptr);
  return value[0];
}

template <typename Get, typename... Arguments>
std::string query_text(Get get, Arguments... arguments) {
  size_t size = 0;
  get(arguments..., 0, nullptr, &size);
  std::string text(size, '\0');
  get(arguments..., size, text.data(), nullptr);
  text.erase(text.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return text;
}

/// A function that is newer than OpenCL 1.2. Null if the loader lacks it.
template <typename Function>
Function* find_in_loader(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// An error code in words.
std::string describe(cl_int status);

}  // namespace sinew::opencl
