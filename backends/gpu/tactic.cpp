#include "backends/gpu/tactic.h"

#include <utility>

#include "backends/gpu/disk_cache.h"

namespace sinew::gpu {
namespace {

constexpr int kStagedSlices = 4;
constexpr int kMaxTilePixels = 8;
// With fewer slices in the result, large tiles leave too few threads.
constexpr int64_t kSlicesForLargeTiles = 8192;
// Moving a byte takes about as long as this many multiply-adds.
constexpr double kWorkPerByte = 2;

int tile_pixels(const Tactic& tactic) { return tactic.group_size / tactic.across * tactic.pixels; }
int tile_slices(const Tactic& tactic) { return tactic.across * tactic.slices; }

size_t shared_bytes(const Tactic& tactic) {
  return 16 * kStagedSlices * (tile_pixels(tactic) + 4 * tile_slices(tactic));
}

bool is_one_group(const Tiling& tiling) {
  return !tiling.is_depthwise && tiling.group_slices >= tiling.slices;
}

bool holds_only_halves(const Problem& problem) {
  for (size_t use = 0; use < problem.step.uses.size(); ++use) {
    if (problem.block(use).element != Element::Half4) return false;
  }
  return true;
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
}

void tile(Launch& launch, const Tiling& tiling, const Tactic& tactic) {
  launch.kernel.constants["PIXELS"] = concat(tactic.pixels);
  launch.kernel.constants["SLICES"] = concat(tactic.slices);
  launch.description += concat(" ", tactic.pixels, "x", 4 * tactic.slices, "/", tactic.group_size);
  if (tactic.texels) launch.description += " texels";
  if (tactic.across == 0) {
    const int64_t threads =
        tiling.rows * divide_up(tiling.pixels, tactic.pixels) * divide_up(tiling.slices, tactic.slices);
    launch.groups = divide_up(threads, tactic.group_size);
    return;
  }
  launch.kernel.file = "conv_shared.kernel";
  launch.kernel.constants["ACROSS"] = concat(tactic.across);
  launch.kernel.constants["STAGE"] = concat(kStagedSlices);
  launch.groups =
      divide_up(tiling.pixels, tile_pixels(tactic)) * divide_up(tiling.slices, tile_slices(tactic));
  launch.description += concat(" shared ", tile_pixels(tactic), "x", 4 * tile_slices(tactic));
}

std::string stem_of(const std::string& file) { return file.substr(0, file.find('.')); }

}  // namespace

std::string Problem::key() const {
  std::string text = step.file + join(step.parameters);
  for (const auto& [name, value] : step.constants) text += concat(" ", name, "=", value);
  for (size_t use = 0; use < step.uses.size(); ++use)
    text += concat(" ", static_cast<int>(block(use).element));
  return digest(text);
}

double Problem::work() const {
  const int64_t slices = step.tiling ? block(step.uses.size() - 1).count : step.threads;
  return static_cast<double>(step.multiply_adds) +
         kWorkPerByte * 16 * static_cast<double>(slices * step.uses.size());
}

bool fits(const Target& target, const Problem& problem, const Tactic& tactic) {
  const Limits& limits = target.traits.limits;
  const Tiling& tiling = *problem.step.tiling;
  if (tactic.own != 0) {
    return tactic.own > 0 && tactic.own <= std::ssize(target.own_convolutions) && is_one_group(tiling) &&
           (!target.own_convolutions[tactic.own - 1].needs_half_storage || holds_only_halves(problem));
  }
  if (tactic.pixels < 1 || tactic.pixels > kMaxTilePixels || tactic.slices < 1 || 4 % tactic.slices != 0)
    return false;
  if (tactic.group_size < 1 || tactic.group_size > limits.group_size) return false;
  if (tactic.texels &&
      std::cmp_greater(std::max(problem.block(0).count, problem.block(1).count), limits.texels))
    return false;
  if (tactic.across != 0) {
    return is_one_group(tiling) && tactic.across > 0 && tactic.group_size % tactic.across == 0 &&
           shared_bytes(tactic) <= limits.shared_bytes;
  }
  return is_one_group(tiling) || tiling.group_slices % tactic.slices == 0;
}

Tactic default_tactic(const Target& target, const Problem& problem) {
  const Traits& traits = target.traits;
  Tactic tactic{.group_size = std::min(64, traits.limits.group_size)};
  if (!problem.step.tiling) return tactic;

  const auto prefer = [&](const Tactic& candidate) {
    if (fits(target, problem, candidate)) tactic = candidate;
  };
  const Tiling& tiling = *problem.step.tiling;
  const bool is_large = tiling.rows * tiling.pixels * tiling.slices >= kSlicesForLargeTiles;
  tactic.pixels = is_large || tiling.is_depthwise ? 4 : 2;
  if (is_large) prefer({.pixels = 4, .slices = 2, .group_size = tactic.group_size});
  if (is_large && traits.prefers_shared_memory && tiling.slices >= 16 && tiling.depth >= 16) {
    prefer({.pixels = 4, .slices = 2, .group_size = 128, .across = 8});
  }
  Tactic with_texels = tactic;
  with_texels.texels = true;
  if (traits.prefers_texels) prefer(with_texels);
  return tactic;
}

Launch launch_of(const Target& target, const Problem& problem, const Tactic& tactic) {
  const Step& step = problem.step;
  Launch launch{
      .kernel = {.file = step.file, .constants = step.constants, .group_size = {tactic.group_size, 1, 1}},
      .groups = divide_up(step.threads, tactic.group_size),
      .description = step.constants.contains("POINTWISE") ? "pointwise" : stem_of(step.file)};
  if (tactic.own != 0) {
    const OwnConvolution& own = target.own_convolutions[tactic.own - 1];
    launch.kernel = own.kernel;
    launch.kernel.slots.clear();
    launch.kernel.constants.insert(step.constants.begin(), step.constants.end());
    launch.groups = divide_up(step.tiling->pixels, own.pixels_per_group) *
                    divide_up(step.tiling->slices, own.slices_per_group);
    launch.description = stem_of(own.kernel.file);
  } else if (step.tiling) {
    tile(launch, *step.tiling, tactic);
  }
  bind_types(launch.kernel, problem, tactic.texels && tactic.own == 0);
  // A source in floats may not fit in halves, and a depthwise kernel waits for memory anyway.
  if (step.tiling && !step.tiling->is_depthwise && target.traits.limits.half_arithmetic &&
      problem.block(0).element == Element::Half4) {
    launch.kernel.constants["HALF_ARITHMETIC"];
  }
  return launch;
}

}  // namespace sinew::gpu
