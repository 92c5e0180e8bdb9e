#pragma once

#include <unordered_set>

#include "core/ops/operator.h"

namespace sinew {

/// Holds a small tensor under a key made from its contents.
std::shared_ptr<const Constant> constant_by_content(const Tensor& tensor);

/// Turns nodes with constant inputs into constants. A small result is computed at once and held. A large one
/// stays a recipe, which runs at each load, under a key made from the node and its inputs' keys.
///
/// A few bytes of a model can describe any amount of work, so folding has a budget, which grows with the
/// weights that the model stores. What does not fit in it runs as steps, within the limits of a plan.
class Folder {
 public:
  explicit Folder(Graph& graph);

  /// False if an input is not constant, or the work does not fit. The outputs must have their types.
  bool fold(const Node& node, const Cost& cost);
  /// Throws if the shapes of the node's outputs depend on constants that take too long to work through.
  void pay_for_shapes(const Node& node);

 private:
  /// What loading a constant takes. Nothing for one that is stored.
  struct Load {
    int steps = 0;
    Cost cost;
  };

  Load load_of(ValueId id) const { return id < std::ssize(loads_) ? loads_[id] : Load{}; }
  std::optional<Load> load_of(const Node& node, const Cost& cost) const;
  bool pay(double operations);

  Graph& graph_;
  std::vector<Load> loads_;
  double budget_;
  /// Back ends pack equal constants once, so a recipe is paid for once, however often it is made.
  std::unordered_set<std::string> paid_keys_;
};

}  // namespace sinew
