#include "backends/cuda/compiler.h"

#include "core/base/error.h"

namespace sinew::cuda {
namespace {

std::string fetch(void* program, Result (*get_size)(void*, size_t*), Result (*get)(void*, char*)) {
  size_t size = 0;
  if (get_size(program, &size) != kSuccess) return {};
  std::string text(size, '\0');
  return get(program, text.data()) == kSuccess ? text : std::string();
}

}  // namespace

Compiler::Compiler(int driver_version) : nvrtc_(load_nvrtc(driver_version)) {
  int major = 0;
  int minor = 0;
  nvrtc_.nvrtcVersion(&major, &minor);
  version_ = concat(major, ".", minor);
  int count = 0;
  if (nvrtc_.nvrtcGetNumSupportedArchs && nvrtc_.nvrtcGetNumSupportedArchs(&count) == kSuccess) {
    architectures_.resize(count);
    nvrtc_.nvrtcGetSupportedArchs(architectures_.data());
  }
}

Compiler::Target Compiler::target_for(int architecture) const {
  if (architectures_.empty()) return {architecture, false};
  int nearest = 0;
  for (const int known : architectures_) {
    if (known <= architecture) nearest = std::max(nearest, known);
  }
  if (nearest == 0) {
    fail(ErrorKind::Device, "NVRTC ", version_, " no longer compiles for sm_", architecture,
         "; install an older CUDA toolkit");
  }
  return {nearest, nearest == architecture};
}

std::vector<std::byte> Compiler::compile(const std::string& name, const std::string& text,
                                         int architecture) const {
  const Target target = target_for(architecture);
  void* program = nullptr;
  if (const Result error =
          nvrtc_.nvrtcCreateProgram(&program, text.c_str(), name.c_str(), 0, nullptr, nullptr)) {
    fail(ErrorKind::Device, "NVRTC cannot take ", name, ": error ", error);
  }
  const std::unique_ptr<void*, Result (*)(void**)> owner(&program, nvrtc_.nvrtcDestroyProgram);

  const std::string option =
      concat("--gpu-architecture=", target.is_machine_code ? "sm_" : "compute_", target.architecture);
  const std::array options{option.c_str(), "--std=c++14", "--disable-warnings"};
  if (nvrtc_.nvrtcCompileProgram(program, options.size(), options.data()) != kSuccess) {
    fail(ErrorKind::Device, "NVRTC ", version_, " cannot compile ", name, " for sm_", architecture, ":\n",
         fetch(program, nvrtc_.nvrtcGetProgramLogSize, nvrtc_.nvrtcGetProgramLog).c_str());
  }
  const std::string code = target.is_machine_code
                               ? fetch(program, nvrtc_.nvrtcGetCUBINSize, nvrtc_.nvrtcGetCUBIN)
                               : fetch(program, nvrtc_.nvrtcGetPTXSize, nvrtc_.nvrtcGetPTX);
  if (code.empty()) fail(ErrorKind::Device, "NVRTC ", version_, " gave no code for ", name);
  const auto bytes = std::as_bytes(std::span(code));
  return {bytes.begin(), bytes.end()};
}

}  // namespace sinew::cuda
