#include "backends/gpu/trial.h"

#include <cmath>

#include "backends/gpu/task.h"

namespace sinew::gpu {
namespace {

// Commands that are this much slower at first are not timed again.
constexpr double kHopeless = 1.4;
constexpr int kRounds = 3;
constexpr Seconds kLeastRound{0.002};
constexpr int kMaxRepeats = 32;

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

}  // namespace

Trial::Trial(Context& context, const Problem& problem)
    : context_(context), problem_(problem), result_(problem.block(problem.step.uses.size() - 1)) {
  std::vector<Block> noise;
  for (uint32_t use = 0; use < problem.step.uses.size(); ++use)
    noise.push_back(noise_like(problem.block(use), use));
  const std::vector<Binding> noises = context.constants(noise);

  const size_t alignment = context.limits().offset_alignment;
  size_t arena_bytes = alignment;
  for (size_t use = 0; use < noise.size(); ++use) {
    const Block& block = problem.block(use);
    bindings_.push_back(block.fill ? noises[use] : Binding{nullptr, arena_bytes, block.bytes()});
    if (!block.fill) arena_bytes += round_up(block.bytes(), alignment);
  }
  const std::shared_ptr<Buffer> arena = context.allocate(arena_bytes, Memory::Device);
  for (size_t use = 0; use < noise.size(); ++use) {
    if (bindings_[use].buffer) continue;
    bindings_[use].buffer = arena;
    refill_.push_back(Copy{noises[use], bindings_[use]});
  }
  // Noise does not overflow, so nobody reads this word.
  if (problem.checks_range()) bindings_.push_back({arena, 0, sizeof(uint32_t)});
  readback_ = {context.allocate(result_.bytes(), Memory::Readback), 0, result_.bytes()};
  context.finish_uploads();
}

std::vector<Command> Trial::commands_for(const Tactic& tactic) {
  const std::array task{make_task(context_, problem_, tactic, bindings_)};
  return cut_into_slices(task, context_.limits())[0].commands;
}

std::vector<float> Trial::result_of(std::vector<Command> commands) {
  // What an earlier kernel wrote must not pass for this one's.
  commands.insert(commands.begin(), refill_.begin(), refill_.end());
  commands.push_back(Copy{bindings_[problem_.step.uses.size() - 1], readback_});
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

bool Trial::matches(const std::vector<float>& actual, const std::vector<float>& expected) const {
  float largest = 0;
  for (const float number : expected) largest = std::max(largest, std::abs(number));
  const float tolerance = largest * (context_.precision == Precision::Fp16 ? 1e-2f : 1e-4f);
  return std::ranges::equal(actual, expected, [&](float a, float b) { return std::abs(a - b) <= tolerance; });
}

Seconds Trial::time(const std::vector<Command>& once, Seconds to_beat) {
  ++context_.counts.trials;
  const int repeats = static_cast<int>(std::clamp(kLeastRound / to_beat, 1.0, double{kMaxRepeats}));
  std::vector<Command> commands;
  for (int i = 0; i < repeats; ++i) commands.insert(commands.end(), once.begin(), once.end());
  const std::unique_ptr<CommandList> list =
      context_.record(commands, context_.limits().timestamps ? ListUse::Timed : ListUse::Replayed);
  Seconds least = time_of(*list) / repeats;
  for (int round = 1; round < kRounds && least < kHopeless * to_beat; ++round)
    least = std::min(least, time_of(*list) / repeats);
  return least;
}

Scheduler::Times Trial::run(CommandList& list) {
  const std::array lists{&list};
  return context_.scheduler.run({.lists = lists, .signal = fence_.get()});
}

Seconds Trial::time_of(CommandList& list) {
  const Scheduler::Times host = run(list);
  if (!context_.limits().timestamps) return host.done - host.called;
  Seconds total{0};
  for (const CommandTimes& command : list.times()) total += command.ended - command.started;
  return total;
}

}  // namespace sinew::gpu
