#pragma once

#include <optional>
#include <set>

#include "backends/gpu/device.h"

// A plan as kernel calls on blocks of memory. Nothing here depends on a device.

namespace sinew::gpu {

inline int64_t divide_up(int64_t count, int64_t step) { return (count + step - 1) / step; }
inline int64_t round_up(int64_t count, int64_t step) { return divide_up(count, step) * step; }

/// What a block holds: slices of four numbers, or the words of a table.
enum class Element { Float4, Half4, Word };

struct Block {
  Element element = Element::Float4;
  int64_t count = 0;
  /// Only a constant has these. Equal keys mean equal contents.
  std::string key;
  std::function<void(std::byte* zeroed)> fill;

  size_t bytes() const {
    return count * (element == Element::Float4 ? 16 : element == Element::Half4 ? 8 : 4);
  }
};

Block table_block(std::vector<uint32_t> words);

using BlockId = int;

/// A tensor in slices, as shaders/README.md describes. A scalar has one channel.
struct Operand {
  BlockId block = -1;
  Shape shape;

  int64_t channels() const { return shape.rank() == 0 ? 1 : shape.back(); }
  int64_t slices() const { return divide_up(channels(), 4); }
  int64_t rows() const { return shape.count() / channels(); }
  /// In slices.
  int64_t size() const { return rows() * slices(); }

  bool operator==(const Operand&) const = default;
};

/// One binding of a step.
struct Use {
  /// The constant that tells the kernel the block's type. Empty for a table.
  std::string type_constant;
  BlockId block = -1;
  /// A kernel that declares a WINDOW for the binding can find its rows anywhere in the block. They have this
  /// many slices. Zero if it needs the block to itself.
  int64_t slices = 0;
  int64_t start = 0;
  int64_t stride = slices;
};

inline Use window_on(std::string type_constant, const Operand& operand) {
  return {std::move(type_constant), operand.block, operand.slices()};
}

/// The result of a convolution, as its threads share it out: [rows, pixels, slices].
struct Tiling {
  /// A separable convolution is a depthwise one and the pointwise one that follows it.
  enum class Kind { Dense, Depthwise, Separable };

  Kind kind = Kind::Dense;
  int64_t rows = 1;
  int64_t pixels = 0;
  int64_t slices = 0;
  /// The slices that one group of channels writes, and those that it reads at each tap of the product.
  int64_t group_slices = 0;
  int64_t depth = 0;
  int64_t taps = 1;
};

struct Step {
  std::string name;
  /// The first output of the node that the step belongs to.
  ValueId value = kAbsent;
  std::string file;
  std::map<std::string, std::string> constants;
  /// More constants, which a device may take in place of the parameters that hold the same numbers.
  std::map<std::string, std::string> fixed_shape;
  /// The last is written, and the others are read.
  std::vector<Use> uses;
  /// Those after `first_group`, and before the windows.
  std::vector<uint32_t> parameters;
  int64_t threads = 0;
  /// Whether a whole work-group stands in for each of `threads`.
  bool is_by_group = false;
  /// Whether it copies `threads` slices as they are, so that one block could as well lie inside the other.
  bool is_plain_copy = false;
  int64_t multiply_adds = 0;
  /// Set where a tactic decides the number of threads.
  std::optional<Tiling> tiling;
};

/// One of the plan's inputs, on its way into slices.
struct Import {
  Operand to;
  /// The pixels of one item if the channels come in front of them. Otherwise 1.
  int64_t plane = 1;
};

/// A value that leaves the network as dense floats.
struct Export {
  ValueId value = kAbsent;
  Operand from;
  /// The pixels of one item if the channels move in front of them on the way. Otherwise 1.
  int64_t plane = 1;
};

struct LoweredPlan {
  std::vector<Block> blocks;
  std::vector<Step> steps;
  /// Where each of the plan's inputs goes, if a step reads it.
  std::vector<std::optional<Import>> imports;
  /// The plan's outputs that the GPU makes, then the other values that the tail reads.
  std::vector<Export> exports;
  /// The nodes left to the CPU, as a plan with the same value ids. Null if there is none.
  std::shared_ptr<const Plan> tail;
};

/// The inputs, and the first outputs of the nodes, that stay in floats under fp16.
using WideValues = std::set<ValueId>;

/// Throws if more than a small part of the work would be left to the CPU.
LoweredPlan lower(const Plan& plan, Precision precision, const WideValues& wide = {});

}  // namespace sinew::gpu
