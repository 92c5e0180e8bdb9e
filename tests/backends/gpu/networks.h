#pragma once

#include "core/runtime/backend.h"
#include "tests/backends/support/operator_cases.h"

namespace sinew::test {

/// A small graph, planned, with inputs and the outputs that the reference operators give for them.
struct SmallNetwork {
  explicit SmallNetwork(const std::function<ValueId(Example&)>& build);

  std::vector<Tensor> host_outputs() const;
  std::vector<Tensor> device_outputs(Backend& backend) const;
  /// Fails the test unless they match. Those on the device are downloaded.
  void check(Backend& backend, const std::vector<Tensor>& outputs, double tolerance = 2e-5) const;
  void run_and_check(Backend& backend, Executable& executable, double tolerance = 2e-5) const;

  std::shared_ptr<const Plan> plan;
  std::vector<Tensor> inputs;
  std::vector<Tensor> expected;
};

/// A stem and two heads.
ValueId two_heads(Example& e);
/// A head, and an ArgMax that reads it and an integer input.
ValueId head_and_tail(Example& e);
/// Johnson's style-transfer network, narrow, with its channels first as PyTorch exports it.
ValueId style_transfer(Example& e);

}  // namespace sinew::test
