#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/onnxruntime/provider.h"
#include "core/base/tensor.h"

namespace sinew::onnxruntime {

using Memory = Owned<OrtMemoryInfo, &OrtApi::ReleaseMemoryInfo>;

Memory host_memory();
Memory cuda_memory(int device);

/// The inputs or the outputs of one inference, as ONNX Runtime's values.
class Values {
 public:
  /// With room for ONNX Runtime to put that many of its own.
  explicit Values(size_t count = 0) : values_(count) {}
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;
  ~Values() { clear(); }

  /// Adds a view of the caller's memory.
  void add(const Memory& memory, const TensorType& type, void* address);
  void clear();
  /// Copies, of values that lie on the host.
  std::vector<Tensor> to_tensors() const;

  OrtValue** data() { return values_.data(); }

 private:
  std::vector<OrtValue*> values_;
};

/// Which operators the providers took.
struct Placement {
  /// A provider that compiles makes one node of all that it takes in a row.
  int nodes = 0;
  std::vector<std::string> on_cpu;
};

/// An ONNX model in one of ONNX Runtime's sessions.
class Model {
 public:
  /// With a `profile` path, ONNX Runtime notes what runs where, in a file whose name starts so.
  Model(std::string_view onnx, const Provider& provider, const std::optional<std::string>& profile);

  /// The values match the file's inputs and outputs by position.
  void run(Values& inputs, Values& outputs);
  /// Of the inferences so far. It ends the profile.
  Placement read_placement();

 private:
  Owned<OrtSession, &OrtApi::ReleaseSession> session_;
  std::vector<std::string> names_;
  /// The inputs' names, and then the outputs'.
  std::vector<const char*> name_list_;
  size_t input_count_ = 0;
  size_t output_count_ = 0;
};

}  // namespace sinew::onnxruntime
