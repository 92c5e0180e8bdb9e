#include "backends/gpu/tuner.h"

#include <glib.h>

#include <set>
#include <utility>

#include "backends/gpu/task.h"

namespace sinew::gpu {
namespace {

using Seconds = std::chrono::duration<double>;

// A candidate must win by more than the noise of timing.
constexpr double kMargin = 0.97;
// One that is this much slower at first is not timed again.
constexpr double kHopeless = 1.4;
constexpr int kRounds = 3;
constexpr Seconds kLeastRound{0.002};
constexpr int kMaxRepeats = 32;

/// A change to the best tactic so far. Trying them in turn takes far fewer programs than every combination.
using Variation = std::function<void(Tactic&)>;

std::vector<Variation> variations(const Target& target) {
  std::vector<Variation> all;
  static constexpr std::pair<int, int> kTiles[]{{1, 1}, {2, 1}, {4, 1}, {8, 1}, {1, 2}, {2, 2}, {4, 2},
                                                {6, 2}, {8, 2}, {2, 4}, {3, 4}, {4, 4}, {6, 4}};
  for (const auto& [pixels, slices] : kTiles) {
    all.push_back([pixels = pixels, slices = slices](Tactic& t) {
      t = {pixels, slices, t.group_size, 0, t.texels};
    });
  }
  for (const int size : {16, 32, 64, 128, 256}) all.push_back([size](Tactic& t) { t.group_size = size; });
  for (const Tactic& shared :
       {Tactic{2, 1, 64, 8}, {4, 1, 128, 16}, {4, 2, 128, 8}, {4, 2, 64, 4}, {8, 2, 256, 16}}) {
    all.push_back([shared](Tactic& t) { t = shared; });
  }
  all.push_back([](Tactic& t) { t.texels = !t.texels; });
  for (int own = 1; own <= std::ssize(target.own_convolutions); ++own)
    all.push_back([own](Tactic& t) { t = {.own = own}; });
  return all;
}

/// A block of the same size, full of small numbers with no pattern that a wrong index could match.
Block noise_like(const Block& block, uint32_t seed) {
  Block noise{block.element, block.count, concat("noise ", seed, " ", block.count, " ", block.bytes())};
  noise.fill = [seed, lanes = 4 * block.count, is_half = block.element == Element::Half4](std::byte* to) {
    uint32_t state = seed;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      state = state * 1664525 + 1013904223;
      const float number = static_cast<float>(state >> 24) / 512 - 0.25f;
      if (is_half) {
        reinterpret_cast<Half*>(to)[lane] = Half(number);
      } else {
        reinterpret_cast<float*>(to)[lane] = number;
      }
    }
  };
  return noise;
}

/// Runs one step by itself, on noise. As in a network, all but its constants lie inside one buffer.
class Bench {
 public:
  Bench(Context& context, const Problem& problem)
      : context_(context), problem_(problem), result_(problem.block(problem.step.uses.size() - 1)) {
    const size_t alignment = context.limits().offset_alignment;
    size_t arena_bytes = alignment;
    std::vector<Binding> noises;
    for (uint32_t use = 0; use < problem.step.uses.size(); ++use) {
      const Block& block = problem.block(use);
      noises.push_back({context.constant(noise_like(block, use)), 0, block.bytes()});
      bindings_.push_back(block.fill ? noises.back() : Binding{nullptr, arena_bytes, block.bytes()});
      if (!block.fill) arena_bytes += round_up(block.bytes(), alignment);
    }
    const std::shared_ptr<Buffer> arena = context.allocate(arena_bytes, Memory::Device);
    for (size_t use = 0; use < bindings_.size(); ++use) {
      if (bindings_[use].buffer) continue;
      bindings_[use].buffer = arena;
      refill_.push_back(Copy{noises[use], bindings_[use]});
    }
    readback_ = {context.allocate(result_.bytes(), Memory::Readback), 0, result_.bytes()};
    context.finish_uploads();
  }

  std::vector<Command> commands_for(const Tactic& tactic) {
    const std::array task{make_task(context_, problem_, tactic, bindings_)};
    return cut_into_slices(task, context_.limits())[0].commands;
  }

  std::vector<float> result_of(std::vector<Command> commands) {
    // What an earlier candidate wrote must not pass for this one's.
    commands.insert(commands.begin(), refill_.begin(), refill_.end());
    commands.push_back(Copy{bindings_.back(), readback_});
    run(*context_.record(commands, ListUse::Once));
    std::vector<float> numbers(4 * result_.count);
    with_mapped(*readback_.buffer, Access::Read, [&](const std::byte* from) {
      if (result_.element == Element::Half4) {
        std::copy_n(reinterpret_cast<const Half*>(from), numbers.size(), numbers.begin());
      } else {
        std::copy_n(reinterpret_cast<const float*>(from), numbers.size(), numbers.begin());
      }
    });
    return numbers;
  }

  Seconds time(const std::vector<Command>& once, Seconds to_beat) {
    ++context_.counts.trials;
    const int repeats = static_cast<int>(std::clamp(kLeastRound / to_beat, 1.0, double{kMaxRepeats}));
    std::vector<Command> commands;
    for (int i = 0; i < repeats; ++i) commands.insert(commands.end(), once.begin(), once.end());
    const std::unique_ptr<CommandList> list = context_.record(commands, ListUse::Replayed);
    Seconds least = run(*list) / repeats;
    for (int round = 1; round < kRounds && least < kHopeless * to_beat; ++round)
      least = std::min(least, run(*list) / repeats);
    return least;
  }

 private:
  Seconds run(CommandList& list) {
    const std::array lists{&list};
    const Scheduler::Times times = context_.scheduler.run({.lists = lists, .signal = fence_.get()});
    return times.done - times.called;
  }

  Context& context_;
  Problem problem_;
  const Block& result_;
  std::vector<Binding> bindings_;
  std::vector<Command> refill_;
  Binding readback_;
  std::shared_ptr<Fence> fence_ = context_.device->create_fence();
};

bool matches(const std::vector<float>& actual, const std::vector<float>& expected, Precision precision) {
  float largest = 0;
  for (const float number : expected) largest = std::max(largest, std::abs(number));
  const float tolerance = largest * (precision == Precision::Fp16 ? 1e-2f : 1e-4f);
  return std::ranges::equal(actual, expected, [&](float a, float b) { return std::abs(a - b) <= tolerance; });
}

class Search {
 public:
  Search(Context& context, const TuneOptions& options, size_t problems)
      : context_(context),
        options_(options),
        variations_(variations(context.target)),
        total_(problems * variations_.size()) {}

  bool is_over() const {
    return options_.stop.stop_requested() ||
           (options_.budget.count() > 0 && Clock::now() - start_ > options_.budget);
  }

  TuningTable::Entry solve(const Problem& problem) {
    Tactic best = default_tactic(context_.target, problem);
    if (is_over()) return {best, false};
    Bench bench(context_, problem);
    const std::vector<Command> baseline = bench.commands_for(best);
    const std::vector<float> expected = bench.result_of(baseline);
    // The first timing only decides how often to repeat the step in the second.
    Seconds fastest = bench.time(baseline, bench.time(baseline, Seconds::max()));

    std::vector<Tactic> tried{best};
    for (const Variation& vary : variations_) {
      if (is_over()) return {best, false};
      Tactic candidate = best;
      vary(candidate);
      if (std::ranges::count(tried, candidate) == 0 && fits(context_.target, problem, candidate)) {
        const Seconds time = try_out(bench, tried.emplace_back(candidate), expected, fastest);
        if (time < kMargin * fastest) std::tie(best, fastest) = std::tie(candidate, time);
      }
      if (options_.progress) options_.progress(++done_, total_);
    }
    return {best, true};
  }

 private:
  /// A candidate that the driver cannot build, or that computes something else, takes for ever.
  Seconds try_out(Bench& bench, const Tactic& tactic, const std::vector<float>& expected, Seconds to_beat) {
    std::vector<Command> commands;
    try {
      commands = bench.commands_for(tactic);
    } catch (const Error& error) {
      g_log("Sinew", G_LOG_LEVEL_INFO, "%s", error.what());
      return Seconds::max();
    }
    if (matches(bench.result_of(commands), expected, context_.precision))
      return bench.time(commands, to_beat);
    g_log("Sinew", G_LOG_LEVEL_WARNING, "%s: the tuner rejected a kernel for its wrong result",
          context_.label().c_str());
    return Seconds::max();
  }

  Context& context_;
  const TuneOptions& options_;
  std::vector<Variation> variations_;
  Clock::time_point start_ = Clock::now();
  size_t done_ = 0;
  size_t total_;
};

}  // namespace

void tune(Context& context, const Plan& plan, const TuneOptions& options) {
  const LoweredPlan lowered = lower(plan, context.precision);
  std::multimap<double, Problem, std::greater<>> problems;
  std::set<std::string> keys;
  for (const Step& step : lowered.steps) {
    const Problem problem{step, lowered.blocks};
    if (!step.tiling || !keys.insert(problem.key()).second) continue;
    const auto known = context.tuning.find(problem.key());
    if (!known || (!known->is_complete && options.budget.count() == 0))
      problems.emplace(problem.work(), problem);
  }

  Search search(context, options, problems.size());
  for (const auto& [work, problem] : problems) {
    // Steps that a budget does not reach keep their default, so that the next start searches nothing.
    const TuningTable::Entry entry = search.solve(problem);
    if (!entry.is_complete && options.stop.stop_requested()) break;
    // Each is saved at once, so that a kill or a failure loses only the search that it cuts short.
    context.tuning.add(problem.key(), entry);
  }
  if (!problems.empty()) context.tuning.announce();
}

}  // namespace sinew::gpu
