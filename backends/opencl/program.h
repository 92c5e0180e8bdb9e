#pragma once

#include "backends/opencl/connection.h"

namespace sinew::opencl {

class Program final : public gpu::Program {
 public:
  Program(ConnectionRef connection, gpu::KernelSpec kernel, const std::string& text,
          std::span<const std::byte> binary);

  std::vector<std::byte> binary() const override;
  /// A kernel object holds its arguments, so each dispatch has its own.
  OwnedKernel make_kernel() const;

  const gpu::KernelSpec spec;

 private:
  void load(std::span<const std::byte> binary);
  void compile(const std::string& text);
  cl_int build() const;

  ConnectionRef connection_;
  OwnedProgram program_;
};

}  // namespace sinew::opencl
