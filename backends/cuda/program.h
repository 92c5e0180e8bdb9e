#pragma once

#include "backends/cuda/context.h"

namespace sinew::cuda {

class Program final : public gpu::Program {
 public:
  Program(ContextRef context, const gpu::KernelSpec& spec, const std::string& text,
          std::span<const std::byte> binary);

  std::vector<std::byte> binary() const override { return binary_; }
  /// The context must be current.
  void launch(const gpu::Dispatch& dispatch, CUstream_st* stream) const;

 private:
  Result load();

  ContextRef context_;
  std::string action_;
  std::array<int, 3> group_size_;
  std::vector<std::byte> binary_;
  Owned<CUmod_st*, &Api::cuModuleUnload> module_{context_};
  CUfunc_st* function_ = nullptr;
};

}  // namespace sinew::cuda
