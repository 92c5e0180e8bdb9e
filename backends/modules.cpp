#include "backends/modules.h"

#include <dlfcn.h>
#include <glib.h>
#include <glob.h>
#include <link.h>

namespace sinew {
namespace {

std::string real_path(const char* path) {
  const std::unique_ptr<char, void (*)(void*)> resolved(realpath(path, nullptr), std::free);
  return resolved ? resolved.get() : path;
}

/// The program, library or plugin that this code is part of.
std::string own_file() {
  Dl_info info{};
  link_map* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
  return real_path(map && map->l_name[0] != '\0' ? map->l_name : "/proc/self/exe");
}

bool is_in_build_tree() { return own_file().starts_with(real_path(SINEW_BUILD_ROOT) + "/"); }

/// As seen from the library, the plugin and the command, so that an installation can be moved.
std::vector<std::string> installed_folders() {
  const std::string own = own_file();
  std::vector<std::string> folders;
  for (const char* relative : {"/sinew", "/../sinew", "/../" SINEW_LIBDIR "/sinew"}) {
    g_autofree char* path = g_canonicalize_filename((own.substr(0, own.rfind('/')) + relative).c_str(), "/");
    folders.emplace_back(path);
  }
  folders.emplace_back(SINEW_PREFIX "/" SINEW_LIBDIR "/sinew");
  return folders;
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
    folders.push_back(concat(real_path(SINEW_BUILT_MODULES), "/", backend));
    folders.push_back(concat(real_path(SINEW_BUILD_ROOT), "/gst-plugins/memory/", backend));
  }
  std::ranges::move(installed_folders(), std::back_inserter(folders));
  return folders;
}

[[noreturn]] void fail_for_lack_of(const std::string& name) {
  if (is_in_build_tree())
    fail(ErrorKind::Device, name, " is not installed, and was not built in ", real_path(SINEW_BUILD_ROOT));
  const std::vector<std::string> folders = installed_folders();
  const auto is_home = [](const std::string& folder) { return folder.ends_with(SINEW_LIBDIR "/sinew"); };
  fail(ErrorKind::Device, name, " is not installed; it belongs in ", *std::ranges::find_if(folders, is_home),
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
