#include "core/export/standard_operators.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/compile/axes.h"
#include "core/export/channels_first.h"
#include "core/export/opsets.h"
#include "core/model/onnx/rewrite.h"
#include "core/ops/element_type.h"
#include "core/ops/traits.h"

namespace sinew {
namespace {

using onnx::Rewrite;

/// The first with a scale for each channel in QDQ.
constexpr int64_t kOldestOpset = 13;

TensorType input_type(const Rewrite& r, size_t index = 0) { return r.graph.input_of(r.node, index).type; }
TensorType output_type(const Rewrite& r) { return r.graph.output_of(r.node).type; }
void need_opset(Rewrite& r, int64_t opset) { r.opset = std::max(r.opset, opset); }

[[noreturn]] void refuse(const Node& node, std::string_view form) {
  fail_as_unsupported(node.op, " (node '", node.name, "') ", form, " cannot be exported");
}

/// A scalar of the same element type as the node's first input.
ValueId number(Rewrite& r, double value) {
  return r.constant(Tensor::of<double>({}, {value}).as(input_type(r).dtype));
}

// Operators that ONNX lacks, or gained late

void floor_div(Rewrite& r) {
  const std::vector inputs = r.node.inputs;
  if (is_float(input_type(r).dtype)) return r.finish(r.emit("Floor", {r.emit("Div", inputs)}));
  r.finish(r.emit("Div", {r.emit("Sub", {inputs[0], r.emit("Mod", inputs)}), inputs[1]}));
}

void squared_difference(Rewrite& r) {
  const ValueId difference = r.emit("Sub", r.node.inputs);
  r.finish(r.emit("Mul", {difference, difference}));
}

void log_of_one_plus(Rewrite& r) { r.finish(r.emit("Log", {r.emit("Add", {r.input(0), number(r, 1)})})); }

void exp_minus_one(Rewrite& r) { r.finish(r.emit("Sub", {r.emit("Exp", {r.input(0)}), number(r, 1)})); }

void gate_by(Rewrite& r, ValueId gate) { r.finish(r.emit("Mul", {r.input(0), gate})); }

void swish(Rewrite& r) {
  const float alpha = r.node.real("alpha", 1);
  gate_by(r, r.emit("Sigmoid", {alpha == 1 ? r.input(0) : r.emit("Mul", {r.input(0), number(r, alpha)})}));
}

void mish(Rewrite& r) { gate_by(r, r.emit("Tanh", {r.emit("Softplus", {r.input(0)})})); }

/// As PyTorch writes it, which is the pattern that compilers look for.
void gelu(Rewrite& r) {
  const ValueId x = r.input(0);
  ValueId curve = kAbsent;
  if (r.node.text("approximate") == "tanh") {
    const ValueId cubic = r.emit("Mul", {r.emit("Mul", {x, r.emit("Mul", {x, x})}), number(r, 0.044715)});
    const ValueId factor = number(r, std::sqrt(2 / std::numbers::pi));
    curve = r.emit("Tanh", {r.emit("Mul", {r.emit("Add", {x, cubic}), factor})});
  } else {
    curve = r.emit("Erf", {r.emit("Div", {x, number(r, std::numbers::sqrt2)})});
  }
  const ValueId twice = r.emit("Mul", {x, r.emit("Add", {curve, number(r, 1)})});
  r.finish(r.emit("Mul", {twice, number(r, 0.5)}));
}

void cast_like(Rewrite& r) {
  r.finish(r.emit("Cast", {r.input(0)}, {{"to", onnx_element_type(input_type(r, 1).dtype)}}));
}

/// Its own operator changed its meaning between opsets 18 and 21.
void group_normalization(Rewrite& r) {
  const Shape shape = input_type(r).shape;
  if (!shape.is_fixed()) refuse(r.node, "on a shape that depends on data");
  const int64_t groups = r.node.integer("num_groups", 1);
  const auto for_each_group = [&](double value) {
    return r.constant(Tensor::of({groups}, std::vector(groups, value)).as(input_type(r).dtype));
  };
  const ValueId grouped = r.emit("Reshape", {r.input(0), r.ints({shape[0], groups, -1})});
  const ValueId normal = r.emit("InstanceNormalization", {grouped, for_each_group(1), for_each_group(0)},
                                {{"epsilon", r.node.real("epsilon", 1e-5f)}});
  ValueId result = r.emit("Reshape", {normal, r.ints({shape[0], input_type(r, 1).shape.count(), -1})});
  result = r.emit("Mul", {result, r.emit("Reshape", {r.input(1), r.ints({-1, 1})})});
  result = r.emit("Add", {result, r.emit("Reshape", {r.input(2), r.ints({-1, 1})})});
  r.finish(r.emit("Reshape", {result, r.ints(sides_of(shape))}));
}

void rms_normalization(Rewrite& r) {
  const int rank = input_type(r).shape.rank();
  Ints axes = first_axes(rank);
  axes.erase(axes.begin(), axes.begin() + positive_axis(r.node.integer("axis", -1), rank));
  const ValueId mean = r.emit("ReduceMean", {r.emit("Mul", {r.input(0), r.input(0)}), r.ints(axes)});
  const ValueId root = r.emit("Sqrt", {r.emit("Add", {mean, number(r, r.node.real("epsilon", 1e-5f))})});
  r.finish(r.emit("Mul", {r.emit("Div", {r.input(0), root}), r.input(1)}));
}

// Forms that an older opset states in another way

void reshape(Rewrite& r) {
  if (const Shape shape = output_type(r).shape; shape.is_fixed() && shape.count() > 0) {
    r.node.attributes.clear();
    r.set_input(1, r.ints(sides_of(shape)));
  }
  r.keep();
}

void transpose(Rewrite& r) {
  r.node.attributes["perm"] = permutation_of(r.graph, r.node);
  r.keep();
}

void split(Rewrite& r) {
  if (r.node.has_input(1)) return r.keep();
  const Shape shape = input_type(r).shape;
  int64_t left = shape[positive_axis(r.node.integer("axis", 0), shape.rank())];
  const int64_t parts = std::ssize(r.node.outputs);
  if (left == kFreeSide) {
    r.node.attributes["num_outputs"] = parts;
    return r.keep();
  }
  Ints sides(parts, (left + parts - 1) / parts);
  for (int64_t& side : sides) left -= side = std::min(side, left);
  r.node.attributes.erase("num_outputs");
  r.set_input(1, r.ints(sides));
  r.keep();
}

void pad(Rewrite& r) {
  if (r.node.text("mode") == "wrap") need_opset(r, 19);
  if (r.node.has_input(3)) need_opset(r, 18);
  r.keep();
}

/// Resize's lists then have a number for every axis, and only the one that counts is given.
void list_every_axis(Rewrite& r) {
  const Shape shape = output_type(r).shape;
  const bool has_sizes = r.node.has_input(3) && input_type(r, 3).shape.count() > 0;
  ValueId list = kAbsent;
  if (has_sizes) {
    list = r.ints(sides_of(shape));
  } else {
    const Tensor given = r.graph.input_of(r.node, 2).constant->load();
    const Ints axes = r.node.integers("axes", first_axes(shape.rank()));
    Floats scales(shape.rank(), 1);
    for (size_t i = 0; i < axes.size(); ++i) scales[positive_axis(axes[i], shape.rank())] = given.number(i);
    list = r.constant(Tensor::of({shape.rank()}, scales));
  }
  r.node.inputs.resize(1);
  r.set_input(has_sizes ? 3 : 2, list);
  r.node.attributes.erase("axes");
}

void resize(Rewrite& r) {
  const std::string mapping = r.node.text("coordinate_transformation_mode");
  if (mapping == "half_pixel_symmetric") need_opset(r, 19);
  if (mapping == "tf_half_pixel_for_nn") {
    // Opset 13 dropped this mapping. It lies half a pixel on from half_pixel, so rounding can make up for it.
    const std::string rounding = r.node.text("nearest_mode");
    if (r.node.text("mode", "nearest") != "nearest" || rounding != "floor") refuse(r.node, "with " + mapping);
    r.node.attributes["coordinate_transformation_mode"] = "half_pixel";
    r.node.attributes["nearest_mode"] = "round_prefer_ceil";
  }
  if (output_type(r).shape.is_fixed() && mapping != "tf_crop_and_resize" &&
      r.node.text("keep_aspect_ratio_policy", "stretch") == "stretch") {
    list_every_axis(r);
  }
  r.keep();
}

/// NPUs, and ONNX Runtime's own fast layout, have a global pool where they may have no reduction.
void reduce_or_pool(Rewrite& r) {
  const bool pools = input_type(r).shape.rank() == 4 && output_type(r).shape.rank() == 4 &&
                     input_type(r).dtype == DType::Float32 && has_constant_parameters(r.graph, r.node);
  Ints axes = pools ? constant_ints(r.graph, r.node, 1) : Ints();
  for (int64_t& axis : axes) axis = positive_axis(axis, 4);
  std::ranges::sort(axes);
  if (axes != Ints{2, 3}) return r.keep();
  r.finish(r.emit(r.node.op == "ReduceMax" ? "GlobalMaxPool" : "GlobalAveragePool", {r.input(0)}));
}

/// ONNX broadcasts only the slope.
void prelu(Rewrite& r) {
  if (const Shape shape = output_type(r).shape; shape.is_fixed() && shape != input_type(r).shape)
    r.set_input(0, r.emit("Expand", {r.input(0), r.ints(sides_of(shape))}));
  r.keep();
}

void with_wide_indices(Rewrite& r) {
  if (input_type(r, 1).dtype != DType::Int64)
    r.set_input(1, r.emit("Cast", {r.input(1)}, {{"to", onnx_element_type(DType::Int64)}}));
  r.keep();
}

void arithmetic(Rewrite& r) {
  const DType dtype = input_type(r).dtype;
  if (!is_float(dtype) && (size_of(dtype) < 4 || r.node.op == "Relu")) need_opset(r, 14);
  r.keep();
}

void quantize(Rewrite& r) {
  const DType stored = r.node.op == "QuantizeLinear" ? output_type(r).dtype : input_type(r).dtype;
  if (size_of(stored) == 2) need_opset(r, 21);
  r.keep();
}

void space_to_depth(Rewrite& r) {
  if (r.node.text("mode") != "CRD") {
    r.node.attributes.erase("mode");
    return r.keep();
  }
  const Shape in = input_type(r).shape, out = output_type(r).shape;
  const int64_t block = r.node.integer("blocksize", 1);
  const ValueId blocks =
      r.emit("Reshape", {r.input(0), r.ints({in[0], in[1], out[2], block, out[3], block})});
  const ValueId moved = r.emit("Transpose", {blocks}, {{"perm", Ints{0, 1, 3, 5, 2, 4}}});
  r.finish(r.emit("Reshape", {moved, r.ints(sides_of(out))}));
}

void branch(Rewrite& r) { refuse(r.node, "on a condition that depends on data"); }

constexpr std::pair<std::string_view, void (*)(Rewrite&)> kRules[] = {
    {"Add", arithmetic},
    {"CastLike", cast_like},
    {"DequantizeLinear", quantize},
    {"Div", arithmetic},
    {"Expm1", exp_minus_one},
    {"FloorDiv", floor_div},
    {"GatherND", with_wide_indices},
    {"Gelu", gelu},
    {"GroupNormalization", group_normalization},
    {"If", branch},
    {"Log1p", log_of_one_plus},
    {"Mish", mish},
    {"Mul", arithmetic},
    {"PRelu", prelu},
    {"Pad", pad},
    {"QuantizeLinear", quantize},
    {"RMSNormalization", rms_normalization},
    {"ReduceMax", reduce_or_pool},
    {"ReduceMean", reduce_or_pool},
    {"Relu", arithmetic},
    {"Reshape", reshape},
    {"Resize", resize},
    {"ScatterND", with_wide_indices},
    {"SpaceToDepth", space_to_depth},
    {"Split", split},
    {"SquaredDifference", squared_difference},
    {"Sub", arithmetic},
    {"Swish", swish},
    {"Transpose", transpose},
};

/// Returns the opset that the node's new form needs.
int64_t rewrite(Graph& graph, Node node) {
  if (is_channels_last(node)) refuse(node, "on a shape that depends on data");
  if (node.op.starts_with(kChannelsFirst)) node.op.erase(0, kChannelsFirst.size());
  Rewrite r{graph, std::move(node), kOldestOpset};
  const auto* rule = std::ranges::find(kRules, r.node.op, [](const auto& row) { return row.first; });
  rule == std::end(kRules) ? r.keep() : rule->second(r);
  return r.opset;
}

}  // namespace

int64_t use_standard_operators(Graph& graph) {
  int64_t opset = kOldestOpset;
  for (Node& node : std::exchange(graph.nodes, {})) opset = std::max(opset, rewrite(graph, std::move(node)));
  return fit_to_opset(graph, opset);
}

}  // namespace sinew
