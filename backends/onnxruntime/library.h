#pragma once

#include <onnxruntime_c_api.h>

#include <string>
#include <utility>
#include <vector>

namespace sinew::onnxruntime {

/// The user's ONNX Runtime. It stays loaded for good, as its providers cannot be unloaded safely.
struct Library {
  std::string path;
  void* handle = nullptr;
  /// Such as `1.24.1`.
  std::string version;
  /// The newest that both the library and the header have. Later entries of `api` must not be touched.
  int api_version = 0;
  const OrtApi* api = nullptr;
  OrtEnv* environment = nullptr;
  /// By their full names, such as `CUDAExecutionProvider`.
  std::vector<std::string> providers;
};

/// Loads it at the first call, or throws the reason.
const Library& library();
inline const OrtApi& api() { return *library().api; }

/// Throws ONNX Runtime's message, if there is one.
void check(OrtStatus* status);

/// One of ONNX Runtime's objects, with the entry of the API that frees it.
template <typename T, void (*OrtApi::*release)(T*)>
class Owned {
 public:
  explicit Owned(T* object = nullptr) : object_(object) {}
  Owned(Owned&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  ~Owned() {
    if (object_) (api().*release)(object_);
  }

  T* get() const { return object_; }
  /// Where ONNX Runtime writes it.
  T** receive() { return &object_; }

 private:
  T* object_;
};

}  // namespace sinew::onnxruntime
