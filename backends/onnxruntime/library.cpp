#include "backends/onnxruntime/library.h"

#include <dlfcn.h>
#include <glib.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "core/base/error.h"

namespace sinew::onnxruntime {
namespace {

/// Version 1.N of ONNX Runtime has version N of the API. This is the first that takes a CUDA stream.
constexpr int kOldestApi = 16;
static_assert(ORT_API_VERSION >= kOldestApi, "the header of ONNX Runtime 1.16 or later is needed");

/// Python's packages have the library only under its full version, such as `libonnxruntime.so.1.24.1`.
std::string library_in(const std::string& folder) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.path().filename().string().starts_with("libonnxruntime.so")) return entry.path();
  }
  fail(ErrorKind::Device, "SINEW_ONNXRUNTIME is ", folder, ", which holds no libonnxruntime.so");
}

std::vector<std::string> candidates() {
  const char* named = g_getenv("SINEW_ONNXRUNTIME");
  if (!named || !*named) return {"libonnxruntime.so", "libonnxruntime.so.1"};
  return {g_file_test(named, G_FILE_TEST_IS_DIR) ? library_in(named) : named};
}

void open_file(Library& library) {
  for (const std::string& path : candidates()) {
    library.path = path;
    library.handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library.handle) return;
  }
  fail(ErrorKind::Device, "cannot load ONNX Runtime: ", dlerror(),
       ". Set SINEW_ONNXRUNTIME to libonnxruntime.so or its folder, which is onnxruntime/capi in a Python "
       "package");
}

void find_api(Library& library) {
  const auto get_base = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library.handle, "OrtGetApiBase"));
  if (!get_base) fail(ErrorKind::Device, library.path, " is not ONNX Runtime: it lacks OrtGetApiBase");
  library.version = get_base()->GetVersionString();
  int newest = ORT_API_VERSION;
  std::sscanf(library.version.c_str(), "1.%4d", &newest);
  library.api_version = std::min(newest, ORT_API_VERSION);
  if (library.api_version >= kOldestApi) library.api = get_base()->GetApi(library.api_version);
  if (!library.api) {
    fail(ErrorKind::Device, library.path, " is ONNX Runtime ", library.version, ", and Sinew needs 1.",
         kOldestApi, " or later");
  }
}

void check_with(const OrtApi& api, OrtStatus* status) {
  if (!status) return;
  std::string message = api.GetErrorMessage(status);
  api.ReleaseStatus(status);
  message.erase(message.find_last_not_of(" \n") + 1);
  fail("ONNX Runtime: ", message);
}

/// What stops a model also comes back as a status. The rest explains a provider's choices, for whoever asks.
void log_message(void*, OrtLoggingLevel, const char*, const char*, const char*, const char* message) {
  g_log("Sinew", G_LOG_LEVEL_INFO, "ONNX Runtime: %s", message);
}

Library load() {
  Library library;
  open_file(library);
  find_api(library);
  const OrtApi& api = *library.api;
  check_with(api, api.CreateEnvWithCustomLogger(log_message, nullptr, ORT_LOGGING_LEVEL_WARNING, "sinew",
                                                &library.environment));
  check_with(api, api.DisableTelemetryEvents(library.environment));
  char** names = nullptr;
  int count = 0;
  check_with(api, api.GetAvailableProviders(&names, &count));
  library.providers.assign(names, names + count);
  check_with(api, api.ReleaseAvailableProviders(names, count));
  return library;
}

}  // namespace

const Library& library() {
  // Never destroyed, since a session's thread may still run while the process exits.
  static const Library* const kLibrary = new Library(load());
  return *kLibrary;
}

void check(OrtStatus* status) { check_with(api(), status); }

}  // namespace sinew::onnxruntime
