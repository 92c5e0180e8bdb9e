#include "core/model/reading/quota.h"

#include "core/base/text.h"

namespace sinew {
namespace {

[[noreturn]] void refuse(size_t found, const char* what, size_t limit) {
  throw LimitError(concat("it has at least ", found, " ", what, ", which is over the limit of ", limit));
}

}  // namespace

void Quota::take(size_t amount) {
  taken_ += amount;
  if (taken_ > limit_) refuse(taken_, what_, limit_);
}

void Quotas::take_constant(std::string_view name, const TensorType& type) {
  // In floating point, since the sides of a shape from a file may overflow any integer.
  double bytes = static_cast<double>(size_of(type.dtype));
  for (const int64_t side : type.shape) bytes *= static_cast<double>(side);
  if (bytes > kMaxTensorBytes) {
    throw LimitError(concat("tensor '", shortened(name), "' is ", type, ", which is over the limit of ",
                            kMaxTensorBytes >> 30, " GiB for one tensor"));
  }
  weight_bytes.take(type.bytes());
}

void append(Graph& graph, Node node) {
  if (graph.nodes.size() >= kMaxNodes)
    refuse(graph.nodes.size() + 1, "nodes in Sinew's operators", kMaxNodes);
  if (graph.values.size() > kMaxTensors) refuse(graph.values.size(), "tensors", kMaxTensors);
  graph.nodes.push_back(std::move(node));
}

std::string shortened(std::string_view name) {
  constexpr size_t kLongest = 256;
  if (name.size() <= kLongest) return printable(name);
  size_t length = kLongest;
  // Not inside a UTF-8 character.
  while (length > kLongest - 3 && (name[length] & 0xc0) == 0x80) --length;
  return printable(name.substr(0, length));
}

}  // namespace sinew
