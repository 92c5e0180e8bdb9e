#include "backends/modules.h"

#include <dlfcn.h>
#include <glib.h>
#include <glob.h>

#include <filesystem>
#include <sstream>

namespace sinew {
namespace {

namespace fs = std::filesystem;

/// Where the private library lies. Installed modules are beside it, so an installation can be moved.
const fs::path& own_folder() {
  static const fs::path folder = [] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&own_folder), &library);
    return fs::weakly_canonical(library.dli_fname).parent_path();
  }();
  return folder;
}

bool is_in_build_tree() {
  std::error_code is_gone;
  return fs::equivalent(own_folder().parent_path(), SINEW_BUILD_ROOT, is_gone);
}

std::vector<std::string> module_folders(std::string_view backend) {
  std::vector<std::string> folders;
  if (const char* path = g_getenv("SINEW_MODULE_PATH")) {
    std::istringstream list(path);
    for (std::string folder; std::getline(list, folder, ':');) {
      if (!folder.empty()) folders.push_back(folder);
    }
  }
  if (is_in_build_tree()) {
    folders.push_back(own_folder() / backend);
    folders.push_back(own_folder().parent_path() / "gst-plugins/memory" / backend);
  }
  folders.push_back(own_folder());
  return folders;
}

[[noreturn]] void fail_for_lack_of(const std::string& name) {
  if (is_in_build_tree())
    fail(ErrorKind::Device, name, " is not installed, and was not built in ", SINEW_BUILD_ROOT);
  fail(ErrorKind::Device, name, " is not installed; it belongs in ", own_folder().string(),
       " or a folder of SINEW_MODULE_PATH");
}

}  // namespace

std::string find_module(std::string_view backend, std::string_view part) {
  for (const std::string& folder : module_folders(backend)) {
    std::string path = concat(folder, "/sinew-", backend, part, ".so");
    if (g_file_test(path.c_str(), G_FILE_TEST_IS_REGULAR)) return path;
  }
  return {};
}

void* load_module(std::string_view backend, std::string_view part, const char* symbol) {
  const std::string name = concat("sinew-", backend, part, ".so");
  const std::string path = find_module(backend, part);
  if (path.empty()) fail_for_lack_of(name);
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module ? dlsym(module, symbol) : nullptr;
  if (!entry) fail(ErrorKind::Device, "cannot load ", name, ": ", dlerror());
  return entry;
}

gpu::Driver& load_driver(std::string_view backend) {
  return *reinterpret_cast<decltype(&sinew_gpu_driver)>(load_module(backend, "", "sinew_gpu_driver"))();
}

bool may_have_gpu() {
  // Mesa and most vendors; NVIDIA's cards and Jetsons; Arm, Qualcomm and Vivante; Windows' subsystem for
  // Linux.
  glob_t found{};
  const int result = glob("/dev/{dri/renderD*,nvidiactl,nvgpu,nvhost-gpu,mali*,kgsl-3d*,galcore,dxg}",
                          GLOB_BRACE | GLOB_NOSORT, nullptr, &found);
  globfree(&found);
  return result == 0;
}

}  // namespace sinew
