#include <cstdio>
#include <cstring>
#include <thread>

#include "tests/backends/cuda/stand_in/kernel_files.h"
#include "tests/backends/cuda/stand_in/state.h"

namespace sinew::stand_in {
namespace {

/// It holds one function, and has the same handle.
struct Module : Object {
  ~Module() override { dlclose(library); }
  void* library = nullptr;
  Kernel* kernel = nullptr;
  bool needs_fibres = false;
};

struct Launch {
  std::weak_ptr<Module> module;
  Index groups;
  Index size;
  /// Copied when the kernel is launched, as the driver does.
  std::vector<std::vector<uint64_t>> values;

  void operator()(Stream& stream) const {
    const auto code = module.lock();
    require(code != nullptr, "a kernel outlived its module", kIllegalAddress);
    std::vector<std::vector<uint64_t>> translated = values;
    std::vector<void*> arguments;
    for (std::vector<uint64_t>& value : translated) {
      const Argument& argument = code->kernel->arguments[arguments.size()];
      if (argument.type == Argument::Texture) value[0] = reinterpret_cast<uint64_t>(texels_of(value[0]));
      if (argument.type == Argument::Pointer) value[0] = translate(value[0], argument.bytes, stream);
      arguments.push_back(value.data());
    }
    run_grid(*code->kernel, code->needs_fibres, arguments.data(), groups, size);
  }

  static uint64_t translate(Address address, unsigned alignment, const Stream& stream) {
    require(address % alignment == 0, "a kernel was given a misaligned address", kIllegalAddress);
    const std::byte* backing = reach(address, 1, stream);
    const Allocation& allocation = *allocation_at(address);
    const auto kind = static_cast<size_t>(allocation.kind);
    state().counts.largest_used[kind] = std::max(state().counts.largest_used[kind], allocation.bytes);
    std::this_thread::sleep_for(state().delays[kind]);
    return reinterpret_cast<uint64_t>(backing);
  }
};

}  // namespace

EXPORT cuModuleLoadData(CUmod_st** result, const void* image) {
  return in_context([&] {
    int architecture = 0;
    std::array<char, 65> key{};
    const bool is_ours =
        std::sscanf(static_cast<const char*>(image), kImageFormat, &architecture, key.data()) == 2;
    if (!is_ours || architecture != state().pose.architecture) throw Result{kInvalidImage};
    void* library = dlopen((kernel_folder() + "/" + key.data()).c_str(), RTLD_NOW);
    if (!library) throw Result{kInvalidImage};
    const auto module = std::make_shared<Module>();
    module->library = library;
    module->kernel = static_cast<Kernel*>(dlsym(library, "stand_in_kernel"));
    module->needs_fibres = dlsym(library, "stand_in_wait") != nullptr;
    *result = static_cast<CUmod_st*>(publish(module));
  });
}

EXPORT cuModuleUnload(CUmod_st* module) { return destroy<Module>(module); }

EXPORT cuModuleGetFunction(CUfunc_st** function, CUmod_st* module, const char* name) {
  return in_context([&] {
    if (!dlsym(find<Module>(module)->library, name)) throw Result{kNotFound};
    *function = reinterpret_cast<CUfunc_st*>(module);
  });
}

EXPORT cuLaunchKernel(CUfunc_st* function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                      unsigned size_x, unsigned size_y, unsigned size_z, unsigned /*shared_bytes*/,
                      CUstream_st* handle, void** arguments, void** /*extra*/) {
  return in_context([&] {
    const auto module = find<Module>(function);
    const unsigned threads = size_x * size_y * size_z;
    require(threads > 0 && threads <= 1024 && size_z <= 64, "a block of a size that CUDA lacks");
    require(groups_x > 0 && groups_y > 0 && groups_z > 0 && groups_y <= 65535 && groups_z <= 65535,
            "a grid of a size that CUDA lacks");
    Launch launch{module, {groups_x, groups_y, groups_z}, {size_x, size_y, size_z}};
    for (int index = 0; index < module->kernel->argument_count; ++index) {
      const Argument& argument = module->kernel->arguments[index];
      const size_t bytes = argument.type == Argument::Value ? argument.bytes : sizeof(Address);
      require(arguments[index], "a kernel lacks an argument");
      std::memcpy(launch.values.emplace_back((bytes + 7) / 8).data(), arguments[index], bytes);
    }
    Stream& stream = stream_of(handle);
    state().counts.kernel_launches += !stream.captured;
    stream.push(std::move(launch));
  });
}

}  // namespace sinew::stand_in
