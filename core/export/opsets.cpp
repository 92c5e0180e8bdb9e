#include "core/export/opsets.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/compile/axes.h"

namespace sinew {
namespace {

/// The operators that came after opset 13.
constexpr std::pair<std::string_view, int64_t> kLaterOperators[] = {
    {"AffineGrid", 20}, {"BitwiseAnd", 18}, {"BitwiseNot", 18},         {"BitwiseOr", 18},
    {"BitwiseXor", 18}, {"CumProd", 26},    {"DeformConv", 19},         {"GridSample", 16},
    {"HardSwish", 14},  {"RoiAlign", 16},   {"LayerNormalization", 17}, {"Trilu", 14},
};

/// Attributes that Sinew does not read, which a checker may refuse: they are of opsets long gone, they serve
/// training or types that Sinew lacks, or their effect has been spelt out.
constexpr std::string_view kUnreadAttributes[] = {
    "auto_pad",      "broadcast",     "consumed_inputs", "is_test",      "momentum",
    "output_shape",  "precision",     "round_mode",      "saturate",     "stash_type",
    "storage_order", "training_mode", "spatial",         "channels_last"};

/// An attribute, or a value of one, that came after opset 13.
struct LaterAttribute {
  std::string_view op;
  std::string name;
  int64_t since;
  /// The value that says what its absence does.
  Attribute neutral;
};

const std::vector<LaterAttribute>& later_attributes() {
  constexpr int64_t kOff = 0;
  static const std::vector<LaterAttribute> kTable{
      {"AveragePool", "dilations", 19, Ints{1, 1}},
      {"DequantizeLinear", "block_size", 21, kOff},
      {"DequantizeLinear", "output_dtype", 23, kOff},
      {"QuantizeLinear", "block_size", 21, kOff},
      {"QuantizeLinear", "output_dtype", 21, kOff},
      {"Reshape", "allowzero", 14, kOff},
      {"Resize", "antialias", 18, kOff},
      {"Resize", "axes", 18, Ints{}},
      {"Resize", "keep_aspect_ratio_policy", 18, "stretch"},
      {"ScatterElements", "reduction", 18, "none"},
      {"ScatterND", "reduction", 18, "none"},
      {"Shape", "end", 15, int64_t{INT64_MAX}},
      {"Shape", "start", 15, kOff},
      {"Split", "num_outputs", 18, kOff},
  };
  return kTable;
}

bool is_same(const Attribute& a, const Attribute& b) {
  const auto both = [&]<typename T>(const T* value) { return value && *value == std::get<T>(b); };
  return a.index() == b.index() && (both(std::get_if<int64_t>(&a)) || both(std::get_if<std::string>(&a)) ||
                                    both(std::get_if<Ints>(&a)));
}

void drop_idle_attributes(Node& node) {
  std::erase_if(node.attributes,
                [](const auto& entry) { return std::ranges::count(kUnreadAttributes, entry.first) > 0; });
  for (const LaterAttribute& later : later_attributes()) {
    if (later.op == node.op && node.has(later.name) && is_same(node.attributes.at(later.name), later.neutral))
      node.attributes.erase(later.name);
  }
}

/// Every reduction but ReduceSum had its axes as an attribute until opset 18.
bool had_axes_attribute(const Node& node) { return node.op.starts_with("Reduce") && node.op != "ReduceSum"; }

int64_t opset_of_reduction(const Graph& graph, const Node& node) {
  if (graph.input_of(node, 0).type.dtype == DType::Bool) return 20;
  if (!has_constant_parameters(graph, node)) return 18;
  return constant_ints(graph, node, 1).empty() && node.integer("noop_with_empty_axes", 0) != 0 ? 18 : 0;
}

int64_t opset_of(const Graph& graph, const Node& node) {
  int64_t opset = had_axes_attribute(node) ? opset_of_reduction(graph, node) : 0;
  for (const auto& [op, since] : kLaterOperators)
    if (op == node.op) opset = since;
  for (const LaterAttribute& later : later_attributes())
    if (later.op == node.op && node.has(later.name)) opset = std::max(opset, later.since);
  return opset;
}

void move_axes_to_attribute(const Graph& graph, Node& node) {
  if (const Ints axes = constant_ints(graph, node, 1); !axes.empty()) node.attributes["axes"] = axes;
  node.attributes.erase("noop_with_empty_axes");
  node.inputs.resize(1);
}

/// Opset 20 turned `bilinear` into `linear`, and `bicubic` into `cubic`.
void name_sampling_mode(Node& node, int64_t opset) {
  std::string mode = node.text("mode", "linear");
  if (mode.starts_with("bi")) mode.erase(0, 2);
  node.attributes["mode"] = opset < 20 && mode != "nearest" ? "bi" + mode : mode;
}

}  // namespace

int64_t fit_to_opset(Graph& graph, int64_t least) {
  int64_t opset = least;
  for (Node& node : graph.nodes) {
    drop_idle_attributes(node);
    opset = std::max(opset, opset_of(graph, node));
  }
  for (Node& node : graph.nodes) {
    if (had_axes_attribute(node) && opset < 18) move_axes_to_attribute(graph, node);
    if (node.op == "GridSample") name_sampling_mode(node, opset);
    while (!node.inputs.empty() && node.inputs.back() == kAbsent) node.inputs.pop_back();
  }
  return opset;
}

}  // namespace sinew
