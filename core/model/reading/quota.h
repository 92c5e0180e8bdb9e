#pragma once

#include <string>
#include <string_view>

#include "core/base/limits.h"
#include "core/ops/graph.h"

// A small file can stand for a huge graph: a TFLite table can be listed many times, an empty ONNX node takes
// two bytes, and any number of tensors can share their data. So readers count before they allocate.

namespace sinew {

/// Refuses the whole model, where another Error may refuse only one of its operators.
class LimitError : public Error {
 public:
  using Error::Error;
};

/// A running total of something that a model has, and its limit.
class Quota {
 public:
  Quota(const char* what, size_t limit) : what_(what), limit_(limit) {}
  /// Throws a LimitError once the total passes the limit.
  void take(size_t amount);

 private:
  const char* what_;
  size_t limit_;
  size_t taken_ = 0;
};

struct Quotas {
  Quota nodes{"nodes", kMaxNodes};
  Quota tensors{"tensors", kMaxTensors};
  Quota list_entries{"connections, attributes and other list entries", kMaxListEntries};
  Quota name_bytes{"bytes of names", kMaxNameBytes};
  Quota weight_bytes{"bytes of weights", kMaxWeightBytes};
  Quota external_bytes{"bytes of external data", kMaxWeightBytes};

  /// Counts a constant, by the type that it loads as.
  void take_constant(std::string_view name, const TensorType& type);
};

/// Adds a node, or throws a LimitError if the graph is full. One operator of a file can become many.
void append(Graph& graph, Node node);

/// The start of a name, for messages and for names that are made from it, however many there are.
std::string shortened(std::string_view name);

}  // namespace sinew
