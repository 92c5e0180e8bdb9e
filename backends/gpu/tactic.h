#pragma once

#include "backends/gpu/lowered_plan.h"

namespace sinew::gpu {

/// One way to run a step. Only convolutions have more than one.
struct Tactic {
  /// The tile of one thread. Its slices are the width of its vectors.
  int pixels = 1;
  int slices = 1;
  int group_size = 64;
  /// How many threads lie side by side in a work-group that stages in shared memory. Zero for none.
  int across = 0;
  /// Whether the source and the weights are read through the texture cache.
  bool texels = false;
  /// How many threads share the sums of one tile, where none is staged.
  int split = 1;
  /// The tile of a work-group on the device's matrices, in sixteens of pixels and of channels, in place of
  /// all the above. Zero for none.
  int bands = 0;
  int panels = 0;
  /// One of the device's own convolutions, counted from 1, in place of all the above. Zero for none.
  int own = 0;

  bool uses_matrices() const { return bands != 0; }
  bool operator==(const Tactic&) const = default;
};

/// What the choice of a kernel depends on.
struct Target {
  Traits traits;
  std::vector<OwnConvolution> own_convolutions;
};

struct Launch {
  KernelSpec kernel;
  int64_t groups = 0;
  /// For profiles.
  std::string description;
};

/// A step with the blocks that it uses.
struct Problem {
  const Step& step;
  const std::vector<Block>& blocks;

  const Block& block(size_t use) const { return blocks[step.uses[use].block]; }
  /// All that follow `first_group`.
  std::vector<uint32_t> parameters() const;
  /// Whether the step could overflow a half. Its kernel then takes one more binding, a word that it sets if
  /// so.
  bool checks_range() const;
  /// Steps with equal keys run equally fast.
  std::string key() const;
  /// In multiply-adds, counting the memory that it touches too.
  double work() const;
};

/// The input slices that a subgroup multiplies at a time. A narrow one takes fewer, so that each of its
/// threads stages no more than fits its registers.
int matrix_share(const MatrixUnit& unit);
/// Whether the convolution multiplies in halves.
bool has_half_arithmetic(const Target& target, const Problem& problem);
bool fits(const Target& target, const Problem& problem, const Tactic& tactic);
/// How many work-groups a convolution takes.
int64_t groups_of(const Target& target, const Tiling& tiling, const Tactic& tactic);
Launch launch_of(const Target& target, const Problem& problem, const Tactic& tactic);

}  // namespace sinew::gpu
