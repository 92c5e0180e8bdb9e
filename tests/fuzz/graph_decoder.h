#pragma once

#include "core/compile/plan.h"

namespace sinew::fuzz {

/// A model, and what a user asks of it.
struct PlanningCase {
  Graph model;
  PlanRequest request;
  /// What the request makes of each input, in the model's layout, if it fits the model.
  std::map<std::string, TensorType> input_types;
  bool request_fits = true;
  int items = 1;
};

/// Any bytes give a case. Most of its nodes are valid, so that planning goes deep, and any part of one may
/// be wrong: its inputs and their number, attributes, types, ranks, sides, or its place in the graph.
PlanningCase decode_planning_case(std::string_view bytes);

}  // namespace sinew::fuzz
