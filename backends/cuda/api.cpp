#include "backends/cuda/api.h"

#include <dlfcn.h>

#include <cstdlib>

#include "core/base/error.h"

namespace sinew::cuda {
namespace {

template <typename Function>
void find_symbol(void* library, const char* name, Function& function, const char* needed_from = nullptr) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (!function && needed_from)
    fail(ErrorKind::Device, needed_from, " lacks ", name, "; Sinew needs CUDA 10.2 or later");
}

#define SINEW_NEEDED(name, ...) find_symbol(library, #name, table.name, title);
#define SINEW_OPTIONAL(name, ...) find_symbol(library, #name, table.name);

std::string describe_with(const Api& table, Result error) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (table.cuGetErrorName(error, &name) != kSuccess || table.cuGetErrorString(error, &text) != kSuccess) {
    return concat("error ", error);
  }
  return concat(text, " (", name, ")");
}

Api load_driver() {
  const char* title = "NVIDIA's driver";
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) fail(ErrorKind::Device, title, " is not installed: ", dlerror());
  Api table;
  SINEW_CUDA_FUNCTIONS(SINEW_NEEDED)
  SINEW_CUDA_OPTIONAL_FUNCTIONS(SINEW_OPTIONAL)
  if (const Result error = table.cuInit(0))
    fail(ErrorKind::Device, title, " cannot start CUDA: ", describe_with(table, error));
  table.cuDriverGetVersion(&table.version);
  return table;
}

/// The toolkit is often not on the loader's path.
void* open_from_toolkit(const std::string& file) {
  std::vector<std::string> folders{""};
  for (const char* root : {static_cast<const char*>(std::getenv("CUDA_PATH")), "/usr/local/cuda"}) {
    if (root) folders.insert(folders.end(), {concat(root, "/lib64/"), concat(root, "/lib/")});
  }
  for (const std::string& folder : folders) {
    if (void* library = dlopen((folder + file).c_str(), RTLD_NOW)) return library;
  }
  return nullptr;
}

/// NVRTC opens its second library by name, which finds nothing off the loader's path unless it is loaded
/// already.
void load_builtins(const Nvrtc& nvrtc) {
  int major = 0;
  int minor = 0;
  nvrtc.nvrtcVersion(&major, &minor);
  Dl_info library{};
  if (!dladdr(reinterpret_cast<void*>(nvrtc.nvrtcVersion), &library)) return;
  const std::string_view path = library.dli_fname;
  dlopen(concat(path.substr(0, path.rfind('/')), "/libnvrtc-builtins.so.", major, ".", minor).c_str(),
         RTLD_NOW);
}

}  // namespace

const Api& api() {
  static const Api table = load_driver();
  return table;
}

Nvrtc load_nvrtc(int driver_version) {
  const char* title = "NVRTC";
  const int newest = driver_version / 1000;
  void* library = nullptr;
  for (int major = newest; major >= 10 && !library; --major) {
    // From 12 on, the name has no minor version. All from 11.2 on are named 11.2.
    for (const char* minor : {"", ".2", ".1", ".0"}) {
      if (!library && (major >= 12) == (*minor == '\0'))
        library = open_from_toolkit(concat("libnvrtc.so.", major, minor));
    }
  }
  if (!library) {
    fail(ErrorKind::Device, "NVRTC, which compiles the kernels, is not installed for CUDA ", newest,
         " or earlier. Install the CUDA toolkit's libnvrtc, or set CUDA_PATH to where it is");
  }
  Nvrtc table;
  SINEW_NVRTC_FUNCTIONS(SINEW_NEEDED)
  SINEW_NVRTC_OPTIONAL_FUNCTIONS(SINEW_OPTIONAL)
  load_builtins(table);
  return table;
}

std::string describe(Result error) { return describe_with(api(), error); }

}  // namespace sinew::cuda
