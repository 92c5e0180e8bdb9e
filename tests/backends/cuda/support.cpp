#include "tests/backends/cuda/support.h"

#include <dlfcn.h>
#include <glib.h>

#include "core/base/error.h"

namespace sinew::test {
namespace {

class ViolationReporter final : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    for (const std::string& violation : cuda_stand_in().take_violations()) ADD_FAILURE() << violation;
  }
};

void* open_stand_in(const char* name) {
  void* library = dlopen(concat(SINEW_STAND_IN_FOLDER, "/", name).c_str(), RTLD_NOW);
  if (!library) fail(dlerror());
  return library;
}

}  // namespace

stand_in::Control& cuda_stand_in() {
  static stand_in::Control* const control = [] {
    open_stand_in("libnvrtc.so.13");
    // GStreamer asks for another name, and NVIDIA's NVRTC crashes on a driver that is not NVIDIA's.
    g_setenv("GST_CUDA_NVRTC_LIBNAME", "libnvrtc.so.13", true);
    open_stand_in("libnvcuvid.so.1");
    void* entry = dlsym(open_stand_in("libcuda.so.1"), "sinew_cuda_stand_in");
    testing::UnitTest::GetInstance()->listeners().Append(new ViolationReporter);
    return reinterpret_cast<decltype(&sinew_cuda_stand_in)>(entry)();
  }();
  return *control;
}

void load_cuda() {
  if (g_strcmp0(g_getenv("SINEW_TEST_CUDA"), "installed") != 0) cuda_stand_in();
}

}  // namespace sinew::test
