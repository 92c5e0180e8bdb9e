#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/runtime/backend.h"

namespace sinew::test {

/// A plan on a back end, with host tensors that lie between guard regions. The guards, and the outputs
/// before each run, hold NaNs, so a stray read or a missing write shows in the result.
class GuardedRun {
 public:
  GuardedRun(Backend& backend, const Graph& model, const std::map<std::string, Tensor>& inputs,
             const std::vector<std::string>& outputs = {});

  /// Copies of the outputs. Fails the test if anything else was written.
  std::vector<Tensor> run();

  const Plan& plan() const { return *plan_; }
  Executable& executable() { return *executable_; }
  std::vector<std::string> output_names() const;
  const std::vector<Tensor>& inputs() const { return inputs_; }
  const std::vector<Tensor>& outputs() const { return outputs_; }

 private:
  std::shared_ptr<const Plan> plan_;
  std::unique_ptr<Executable> executable_;
  std::vector<Tensor> originals_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

bool same_bytes(const Tensor& a, const Tensor& b);

}  // namespace sinew::test
