#include "backends/gpu/tactic.h"

#include <utility>

#include "backends/gpu/disk_cache.h"
#include "backends/gpu/vendors.h"

namespace sinew::gpu {
namespace {

using Kind = Tiling::Kind;

constexpr int kMaxTilePixels = 8;
// The input slices that conv_shared.kernel stages at a time, and the most for separable.kernel.
constexpr int kStagedSlices = 4;
constexpr int kMostSeparableStage = 16;
// The subgroups in a work-group of conv_matrix.kernel.
constexpr int kSubgroups = 4;
// Moving a byte takes about as long as this many multiply-adds.
constexpr double kWorkPerByte = 2;

/// The part of the result that one work-group computes.
struct GroupTile {
  int pixels;
  int slices;
};

GroupTile tile_of(const Target& target, const Tactic& tactic) {
  if (tactic.own != 0) {
    const OwnConvolution& own = target.own_convolutions[tactic.own - 1];
    return {own.pixels_per_group, own.slices_per_group};
  }
  if (tactic.uses_matrices()) return {16 * tactic.bands, 4 * tactic.panels};
  return {tactic.group_size / tactic.across * tactic.pixels, tactic.across * tactic.slices};
}

/// Whole runs of four, in at most 16 KiB of floats.
int separable_stage(const GroupTile& tile) {
  return std::clamp(1024 / (tile.pixels + 1) / 4 * 4, 4, kMostSeparableStage);
}

/// As the kernels declare them.
size_t shared_bytes(const Target& target, const Problem& problem, const Tactic& tactic) {
  if (tactic.split > 1) return size_t{16} * tactic.pixels * tactic.slices * tactic.group_size;
  if (!tactic.uses_matrices() && tactic.across == 0) return 0;
  const GroupTile tile = tile_of(target, tactic);
  if (tactic.uses_matrices()) {
    const int stage = matrix_share(*target.traits.matrices) * kSubgroups / tactic.bands;
    return 8 * (tile.pixels * (stage + 2) + 4 * stage * (tile.slices + 2)) +
           16 * 16 * kSubgroups * (tile.slices + 1);
  }
  const size_t slice_bytes = has_half_arithmetic(target, problem) ? 8 : 16;
  if (problem.step.tiling->kind == Kind::Separable)
    return slice_bytes * separable_stage(tile) * (tile.pixels + 1);
  return slice_bytes * kStagedSlices * (tile.pixels + 4 * tile.slices);
}

bool is_one_group(const Tiling& tiling) {
  return tiling.kind != Kind::Depthwise && tiling.group_slices >= tiling.slices;
}

bool divides(int part, int64_t whole) { return part > 0 && whole % part == 0; }

bool fits_matrices(const Target& target, const Problem& problem, const Tactic& tactic) {
  const std::optional<MatrixUnit>& unit = target.traits.matrices;
  if (!unit || !has_half_arithmetic(target, problem) || !is_one_group(*problem.step.tiling)) return false;
  if (!divides(tactic.bands, kSubgroups) || !divides(tactic.panels, 4)) return false;
  // The threads share out the staged sources, and the staged weights, evenly.
  const int threads = kSubgroups * unit->subgroup_size;
  const int share = matrix_share(*unit);
  const int staged_weights = 4 * share * kSubgroups / tactic.bands * 4 * tactic.panels;
  return threads <= target.traits.limits.group_size && divides(threads, 16 * kSubgroups * share) &&
         divides(threads, staged_weights) && divides(4 * tactic.panels, threads);
}

bool fits_threads(const Target& target, const Problem& problem, const Tactic& tactic) {
  const Limits& limits = target.traits.limits;
  const Tiling& tiling = *problem.step.tiling;
  if (tactic.pixels < 1 || tactic.pixels > kMaxTilePixels || !divides(tactic.slices, 4)) return false;
  if (tactic.group_size < 1 || tactic.group_size > limits.group_size) return false;
  if (tactic.texels &&
      std::cmp_greater(std::max(problem.block(0).count, problem.block(1).count), limits.texels))
    return false;
  if (tactic.across != 0)
    return is_one_group(tiling) && divides(tactic.across, tactic.group_size) && tactic.split == 1;
  if (tiling.kind == Kind::Depthwise) return tactic.slices == 1 && tactic.split == 1;
  return tiling.kind == Kind::Dense && divides(tactic.split, tactic.group_size) &&
         (is_one_group(tiling) || divides(tactic.slices, tiling.group_slices));
}

void bind_types(KernelSpec& kernel, const Problem& problem, bool texels) {
  for (size_t use = 0; use < problem.step.uses.size(); ++use) {
    const bool is_half = problem.block(use).element == Element::Half4;
    const bool as_texels = texels && use < 2;
    kernel.slots.push_back(!as_texels ? Slot::Buffer : is_half ? Slot::HalfTexels : Slot::FloatTexels);
    const std::string& constant = problem.step.uses[use].type_constant;
    if (!constant.empty())
      kernel.constants[constant] = concat(is_half ? "HALF4" : "FLOAT4", as_texels ? "_TEXELS" : "");
  }
  if (!problem.checks_range()) return;
  kernel.constants["CHECKS_RANGE"];
  kernel.slots.push_back(Slot::Buffer);
}

void tile_by_threads(Launch& launch, const Target& target, const Tiling& tiling, const Tactic& tactic) {
  auto& constants = launch.kernel.constants;
  constants.insert({{"PIXELS", concat(tactic.pixels)}, {"SLICES", concat(tactic.slices)}});
  launch.description += concat(" ", tactic.pixels, "x", 4 * tactic.slices, "/", tactic.group_size);
  if (tactic.texels) launch.description += " texels";
  if (tactic.split > 1) launch.description += concat(" split ", tactic.split);
  if (tactic.across == 0) {
    constants["SPLIT"] = concat(tactic.split);
    return;
  }
  const GroupTile tile = tile_of(target, tactic);
  if (tiling.kind == Kind::Dense) launch.kernel.file = "conv_shared.kernel";
  constants["ACROSS"] = concat(tactic.across);
  constants["STAGE"] = concat(tiling.kind == Kind::Dense ? kStagedSlices : separable_stage(tile));
  launch.description += concat(" shared ", tile.pixels, "x", 4 * tile.slices);
}

void tile_by_matrices(Launch& launch, const MatrixUnit& unit, const Tactic& tactic) {
  launch.kernel.file = "conv_matrix.kernel";
  launch.kernel.group_size[0] = kSubgroups * unit.subgroup_size;
  launch.kernel.constants.insert({{"BANDS", concat(tactic.bands)},
                                  {"PANELS", concat(tactic.panels)},
                                  {"SHARE", concat(matrix_share(unit))},
                                  {"FRAGMENT_ROWS", concat(unit.rows)},
                                  {"FRAGMENT_COLUMNS", concat(unit.columns)},
                                  {"FRAGMENT_DEPTH", concat(unit.depth)}});
  launch.description += concat(" matrices ", 16 * tactic.bands, "x", 16 * tactic.panels);
}

std::string stem_of(const std::string& file) { return file.substr(0, file.find('.')); }

}  // namespace

std::vector<uint32_t> Problem::parameters() const {
  std::vector<uint32_t> words = step.parameters;
  for (const Use& use : step.uses) {
    if (use.slices > 0)
      words.insert(words.end(), {static_cast<uint32_t>(use.start), static_cast<uint32_t>(use.stride)});
  }
  return words;
}

bool Problem::checks_range() const {
  const auto holds_halves = [&](size_t use) { return block(use).element == Element::Half4; };
  return holds_halves(step.uses.size() - 1) || (step.tiling && holds_halves(1));
}

std::string Problem::key() const {
  std::string text = step.file + join(step.parameters);
  for (const auto& [name, value] : step.constants) text += concat(" ", name, "=", value);
  for (size_t use = 0; use < step.uses.size(); ++use)
    text += concat(" ", static_cast<int>(block(use).element));
  return digest(text);
}

double Problem::work() const {
  const std::optional<Tiling>& tiling = step.tiling;
  const int64_t slices = tiling             ? tiling->rows * tiling->pixels * tiling->slices
                         : step.is_by_group ? block(0).count
                                            : step.threads;
  return static_cast<double>(step.multiply_adds) +
         kWorkPerByte * 16 * static_cast<double>(slices * step.uses.size());
}

int matrix_share(const MatrixUnit& unit) { return std::clamp(unit.subgroup_size, unit.depth, 32) / 4; }

bool has_half_arithmetic(const Target& target, const Problem& problem) {
  return problem.step.tiling && target.traits.limits.half_arithmetic &&
         problem.block(0).element == Element::Half4 && problem.block(1).element == Element::Half4;
}

bool fits(const Target& target, const Problem& problem, const Tactic& tactic) {
  const Step& step = problem.step;
  if (tactic.own != 0) {
    return tactic.own > 0 && tactic.own <= std::ssize(target.own_convolutions) &&
           step.tiling->kind == Kind::Dense && is_one_group(*step.tiling) &&
           !step.constants.contains("SCALED");
  }
  return (tactic.uses_matrices() ? fits_matrices : fits_threads)(target, problem, tactic) &&
         shared_bytes(target, problem, tactic) <= target.traits.limits.shared_bytes;
}

int64_t groups_of(const Target& target, const Tiling& tiling, const Tactic& tactic) {
  if (tactic.own != 0 || tactic.uses_matrices() || tactic.across != 0) {
    const GroupTile tile = tile_of(target, tactic);
    return divide_up(tiling.pixels, tile.pixels) * divide_up(tiling.slices, tile.slices);
  }
  const int64_t tiles =
      tiling.rows * divide_up(tiling.pixels, tactic.pixels) * divide_up(tiling.slices, tactic.slices);
  return divide_up(tiles, tactic.group_size / tactic.split);
}

Launch launch_of(const Target& target, const Problem& problem, const Tactic& tactic) {
  const Step& step = problem.step;
  const bool is_pointwise = step.file == "conv.kernel" && step.constants.contains("POINTWISE");
  Launch launch{
      .kernel = {.file = step.file, .constants = step.constants, .group_size = {tactic.group_size, 1, 1}},
      .groups = step.tiling        ? groups_of(target, *step.tiling, tactic)
                : step.is_by_group ? step.threads
                                   : divide_up(step.threads, tactic.group_size),
      .description = is_pointwise ? "pointwise" : stem_of(step.file)};
  if (tactic.own != 0) {
    launch.kernel = target.own_convolutions[tactic.own - 1].kernel;
    launch.kernel.slots.clear();
    launch.kernel.constants.insert(step.constants.begin(), step.constants.end());
    launch.description = stem_of(launch.kernel.file);
  } else if (tactic.uses_matrices()) {
    tile_by_matrices(launch, *target.traits.matrices, tactic);
  } else if (step.tiling) {
    tile_by_threads(launch, target, *step.tiling, tactic);
  }
  bind_types(launch.kernel, problem, tactic.texels && tactic.own == 0 && !tactic.uses_matrices());
  if (has_half_arithmetic(target, problem)) launch.kernel.constants["HALF_ARITHMETIC"];
  if (fixes_shapes(target.traits))
    launch.kernel.constants.insert(step.fixed_shape.begin(), step.fixed_shape.end());
  return launch;
}

}  // namespace sinew::gpu
