#pragma once

#include <map>
#include <string>
#include <string_view>

#include "backends/onnxruntime/library.h"
#include "core/runtime/backend.h"

namespace sinew::onnxruntime {

using Options = std::map<std::string, std::string>;

/// As users name a provider: `TensorrtExecutionProvider` is `tensorrt`.
std::string short_name(std::string_view provider);
/// The other way round. Empty if the library lacks that provider.
std::string full_name(const std::string& name);

/// An execution provider with its options.
struct Provider {
  /// Reads `NAME[,KEY=VALUE...]`, and adds the options for the back end's threads and precision. Throws if
  /// the library lacks the provider.
  static Provider chosen_by(const BackendOptions& backend);

  /// Whether it takes tensors in CUDA's memory, and a stream.
  bool uses_cuda() const { return name == "cuda" || name == "tensorrt"; }
  int cuda_device() const;

  /// Whether it compiles models, and can keep the result.
  bool has_cache() const;
  /// Has it keep what it compiles in this folder, unless the user's options say otherwise.
  void cache_in(const std::string& folder);

  void add_to(OrtSessionOptions* session) const;

  /// The short one.
  std::string name;
  Options options;
  /// The file of a provider that comes apart from ONNX Runtime.
  std::string plugin;
  /// For the CPU's share of the work.
  int threads = 1;
  /// Auto where the provider chooses.
  Precision precision = Precision::Auto;
  /// A CUstream. Null lets the provider make its own.
  void* stream = nullptr;
  /// Where the provider has ONNX Runtime write the compiled model, which is then loaded in place of the
  /// first.
  std::string context_file;
};

}  // namespace sinew::onnxruntime
