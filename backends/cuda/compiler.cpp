#include "backends/cuda/compiler.h"

#include <cstdio>

#include "core/base/error.h"

namespace sinew::cuda {
namespace {

// Threads get registers in eights.
constexpr int kRegisterStep = 8;
constexpr int kMostRegisters = 255;
constexpr int kMostTries = 4;

std::string fetch(void* program, Result (*get_size)(void*, size_t*), Result (*get)(void*, char*)) {
  size_t size = 0;
  if (get_size(program, &size) != kSuccess) return {};
  std::string text(size, '\0');
  return get(program, text.data()) == kSuccess ? text : std::string();
}

/// How many registers the kernel has, by the assembler's report, if they were too few. Otherwise 0.
int registers_if_spilled(const std::string& log) {
  const size_t used = log.find("Used ");
  int registers = 0;
  if (used != std::string::npos && log.find(" 0 bytes spill stores") == std::string::npos)
    std::sscanf(log.c_str() + used, "Used %d registers", &registers);
  return registers;
}

}  // namespace

Compiler::Compiler(int driver_version) : nvrtc_(load_nvrtc(driver_version)) {
  int major = 0;
  int minor = 0;
  nvrtc_.nvrtcVersion(&major, &minor);
  reports_spills_ = major >= 12;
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
  Build build = compile_once(name, text, architecture);
  for (int tries = 1; tries < kMostTries; ++tries) {
    const int registers = registers_if_spilled(build.log);
    if (registers == 0 || registers + kRegisterStep > kMostRegisters) break;
    build = compile_once(name, concat("#define LEAST_REGISTERS ", registers + kRegisterStep, "\n", text),
                         architecture);
  }
  const auto bytes = std::as_bytes(std::span(build.code));
  return {bytes.begin(), bytes.end()};
}

Compiler::Build Compiler::compile_once(const std::string& name, const std::string& text,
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
  std::vector options{option.c_str(), "--std=c++14", "--disable-warnings"};
  if (reports_spills_ && target.is_machine_code) options.push_back("--ptxas-options=--verbose");
  const Result result = nvrtc_.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  const std::string log = fetch(program, nvrtc_.nvrtcGetProgramLogSize, nvrtc_.nvrtcGetProgramLog);
  if (result != kSuccess) {
    fail(ErrorKind::Device, "NVRTC ", version_, " cannot compile ", name, " for sm_", architecture, ":\n",
         log.c_str());
  }
  const std::string code = target.is_machine_code
                               ? fetch(program, nvrtc_.nvrtcGetCUBINSize, nvrtc_.nvrtcGetCUBIN)
                               : fetch(program, nvrtc_.nvrtcGetPTXSize, nvrtc_.nvrtcGetPTX);
  if (code.empty()) fail(ErrorKind::Device, "NVRTC ", version_, " gave no code for ", name);
  return {code, log};
}

}  // namespace sinew::cuda
