#include "backends/gpu/vendors.h"

#include <bit>

namespace sinew::gpu {
namespace {

using Kind = Tiling::Kind;

struct Tile {
  int pixels;
  int slices;
};

struct Defaults {
  Vendor vendor;
  /// The largest tiles of three kinds of convolution, and the longest run of a depthwise one, that spill no
  /// register.
  Tile pointwise;
  Tile windowed;
  Tile separable;
  int depthwise_pixels;
  int group_size;
  /// About how many threads hide the latency of one compute unit, and the units of a GPU that does not tell.
  int threads_per_unit;
  int units;
  /// Whether shared memory is faster than the cache. On a Mali and a Raspberry Pi it is the same memory.
  bool has_fast_shared_memory;
  /// On many Adrenos, only loads from textures go through the first cache.
  bool texels;
};

constexpr Defaults kDefaults[] = {
    {Vendor::Nvidia, {4, 2}, {4, 2}, {4, 2}, 4, 128, 512, 32, true, false},
    {Vendor::Amd, {4, 2}, {4, 2}, {4, 2}, 4, 128, 512, 16, true, false},
    {Vendor::Intel, {4, 2}, {4, 2}, {4, 2}, 4, 64, 56, 96, true, false},
    {Vendor::Qualcomm, {4, 2}, {4, 2}, {4, 2}, 4, 128, 1024, 3, false, true},
    {Vendor::Arm, {2, 2}, {2, 1}, {2, 1}, 2, 64, 512, 4, false, false},
    {Vendor::Broadcom, {2, 1}, {2, 1}, {1, 1}, 2, 64, 768, 1, false, false},
    {Vendor::Other, {4, 2}, {4, 2}, {4, 2}, 4, 64, 1024, 1, false, false},
};

constexpr Tile kSmallTile{2, 1};
// A run of conv.kernel. A thread that shares a tile's sums gets at least one.
constexpr int kLeastSplitDepth = 4;
constexpr int kMostSplit = 8;
// More sums than this for each thread of a kernel on matrices would spill.
constexpr int kMostMatrixSums = 32;
// The slices of the result that a separable kernel makes from one pass over its source.
constexpr int64_t kSeparableSlices = 16;

const Defaults& defaults_of(Vendor vendor) {
  const auto found = std::ranges::find(kDefaults, vendor, &Defaults::vendor);
  return found == std::end(kDefaults) ? defaults_of(Vendor::Other) : *found;
}

/// The least power of two that is at least `count`, but at most `most`.
int covering(int64_t count, int64_t most) {
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(std::min(count, most))));
}

class Chooser {
 public:
  Chooser(const Target& target, const Problem& problem)
      : target_(target), problem_(problem), defaults_(defaults_of(target.traits.vendor)) {}

  Tactic choose() const {
    if (!problem_.step.tiling) return {.group_size = group_size()};
    if (const std::optional<Tactic> tactic = on_matrices()) return *tactic;
    Tactic tactic = tiling().kind == Kind::Dense       ? dense()
                    : tiling().kind == Kind::Separable ? separable()
                                                       : Tactic{defaults_.depthwise_pixels, 1, group_size()};
    if (!fits(tactic)) tactic = plainest_tactic(tiling());
    Tactic with_texels = tactic;
    with_texels.texels = defaults_.texels;
    return fits(with_texels) ? with_texels : tactic;
  }

 private:
  const Tiling& tiling() const { return *problem_.step.tiling; }
  bool fits(const Tactic& tactic) const { return gpu::fits(target_, problem_, tactic); }
  int group_size() const { return std::min(defaults_.group_size, target_.traits.limits.group_size); }

  int64_t busy_threads() const {
    const int units = target_.traits.compute_units;
    const bool knows_vendor = defaults_.vendor != Vendor::Other;
    return int64_t{defaults_.threads_per_unit} * (units > 0 && knows_vendor ? units : defaults_.units);
  }

  int64_t threads_of(const Tactic& tactic) const {
    return groups_of(target_, tiling(), tactic) *
           (tactic.uses_matrices() ? 4 * target_.traits.matrices->subgroup_size : tactic.group_size);
  }

  /// The largest tile that half fills the GPU, or else the one that comes nearest. Each thread has several
  /// loads under way at once, so fewer threads hide the latency.
  std::optional<Tactic> on_matrices() const {
    if (!target_.traits.matrices) return std::nullopt;
    static constexpr std::pair<int, int> kTiles[]{{4, 4}, {4, 2}, {4, 1}, {2, 4},
                                                  {2, 2}, {1, 4}, {1, 2}, {1, 1}};
    const MatrixUnit& unit = *target_.traits.matrices;
    const int wanted_panels = covering(divide_up(tiling().slices, 4), 4);
    const int most_panels = std::min(wanted_panels, kMostMatrixSums * unit.subgroup_size / (16 * 16));
    std::optional<Tactic> best;
    for (const auto& [bands, panels] : kTiles) {
      const Tactic tactic{.bands = bands, .panels = panels};
      // With fewer bands the subgroups share the input slices.
      const bool has_idle_subgroups =
          bands < 4 && tiling().taps * tiling().depth <= matrix_share(unit) * (4 / bands) / 2;
      const bool repeats_filter = tiling().kind == Kind::Separable && panels < wanted_panels;
      const bool is_too_narrow = bands > 1 && panels == 1 && most_panels > 1;
      if (panels > most_panels || has_idle_subgroups || repeats_filter || is_too_narrow || !fits(tactic))
        continue;
      if (!best || threads_of(tactic) > threads_of(*best)) best = tactic;
      if (2 * threads_of(*best) >= busy_threads()) break;
    }
    return best;
  }

  Tactic dense() const {
    const Tile tile = tiling().taps > 1 ? defaults_.windowed : defaults_.pointwise;
    Tactic tactic = split_to_fill({tile.pixels, tile.slices, group_size()});
    // A small tile loads twice as much for each product, so it pays only on a GPU that would be mostly idle.
    const int64_t enough = defaults_.has_fast_shared_memory ? busy_threads() / 4 : busy_threads();
    if (!fits(tactic) || threads_of(tactic) < enough)
      return split_to_fill({kSmallTile.pixels, kSmallTile.slices, group_size()});
    // Halves come through the cache fast enough, and floats do not.
    const Tactic staged{.pixels = 4, .slices = 2, .group_size = 128, .across = 8};
    const bool stages = defaults_.has_fast_shared_memory && !has_half_arithmetic(target_, problem_) &&
                        tactic.split == 1 && tiling().slices >= 16 && tiling().taps * tiling().depth >= 16;
    return stages && fits(staged) ? staged : tactic;
  }

  Tactic split_to_fill(Tactic tactic) const {
    while (defaults_.has_fast_shared_memory && threads_of(tactic) < busy_threads()) {
      Tactic wider = tactic;
      wider.split *= 2;
      if (wider.split > kMostSplit || wider.split * kLeastSplitDepth > tiling().depth || !fits(wider)) break;
      tactic = wider;
    }
    return tactic;
  }

  Tactic separable() const {
    const int slices = defaults_.separable.slices;
    Tactic tactic{defaults_.separable.pixels, slices, group_size(),
                  covering(divide_up(tiling().slices, slices), kSeparableSlices / slices)};
    while (tactic.pixels > 1 && (!fits(tactic) || 2 * threads_of(tactic) < busy_threads()))
      tactic.pixels /= 2;
    return tactic;
  }

  const Target& target_;
  const Problem& problem_;
  const Defaults& defaults_;
};

}  // namespace

Tactic default_tactic(const Target& target, const Problem& problem) {
  return Chooser(target, problem).choose();
}

Tactic plainest_tactic(const Tiling& tiling) {
  return {.group_size = 16, .across = tiling.kind == Kind::Separable ? 8 : 0};
}

}  // namespace sinew::gpu
