#include "tests/backends/support/guarded_run.h"

#include <gtest/gtest.h>

#include <cstring>

namespace sinew::test {
namespace {

constexpr size_t kGuardBytes = 256;
constexpr int kNanByte = 0xff;

Tensor guarded(const TensorType& type) {
  const size_t bytes = type.bytes() + 2 * kGuardBytes;
  const std::shared_ptr<Storage> storage = allocate_host(bytes);
  std::memset(storage->host_address(), kNanByte, bytes);
  return {type, storage, kGuardBytes};
}

bool guards_are_whole(const Tensor& tensor) {
  static const std::vector<uint8_t> kGuard(kGuardBytes, kNanByte);
  return std::memcmp(tensor.data() - kGuardBytes, kGuard.data(), kGuardBytes) == 0 &&
         std::memcmp(tensor.data() + tensor.bytes(), kGuard.data(), kGuardBytes) == 0;
}

Tensor guarded_copy(const Tensor& tensor) {
  Tensor copy = guarded(tensor.type());
  std::memcpy(copy.data(), tensor.data(), tensor.bytes());
  return copy;
}

}  // namespace

bool same_bytes(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

GuardedRun::GuardedRun(Backend& backend, const Graph& model, const std::map<std::string, Tensor>& inputs,
                       const std::vector<std::string>& outputs) {
  PlanRequest request{outputs};
  for (const auto& [name, tensor] : inputs) request.inputs.push_back({name, tensor.shape()});
  plan_ = std::make_shared<const Plan>(compile(model, request));
  executable_ = backend.prepare(plan_);
  const Graph& graph = plan_->graph;
  for (const ValueId id : graph.inputs) {
    originals_.push_back(inputs.at(graph.values[id].name));
    inputs_.push_back(guarded_copy(originals_.back()));
  }
  for (const ValueId id : graph.outputs) outputs_.push_back(guarded(graph.values[id].type));
}

std::vector<Tensor> GuardedRun::run() {
  for (const Tensor& output : outputs_) std::memset(output.data(), kNanByte, output.bytes());
  executable_->run(inputs_, outputs_);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    EXPECT_TRUE(guards_are_whole(inputs_[i]) && same_bytes(inputs_[i], originals_[i])) << "input " << i;
  }
  std::vector<Tensor> copies;
  for (const Tensor& output : outputs_) {
    EXPECT_TRUE(guards_are_whole(output)) << "output " << copies.size();
    copies.push_back(guarded_copy(output));
  }
  return copies;
}

std::vector<std::string> GuardedRun::output_names() const {
  std::vector<std::string> names;
  for (const ValueId id : plan_->graph.outputs) names.push_back(plan_->graph.values[id].name);
  return names;
}

}  // namespace sinew::test
