#include "backends/gpu/tuner.h"

#include <glib.h>

#include <set>
#include <utility>

#include "backends/gpu/matrix_check.h"
#include "backends/gpu/trial.h"

namespace sinew::gpu {
namespace {

// A candidate must win by more than the noise of timing.
constexpr double kTuningMargin = 0.97;

/// A change to the best tactic so far. Trying them in turn takes far fewer programs than every combination.
using Variation = std::function<void(Tactic&)>;

/// Those that change only a part leave a kernel on matrices, which has none of these parts, as it is.
template <typename Change>
Variation of_threads(Change change) {
  return [change](Tactic& t) {
    if (!t.uses_matrices()) change(t);
  };
}

std::vector<Variation> variations(const Target& target) {
  std::vector<Variation> all;
  const auto add_whole = [&](const Tactic& tactic) { all.push_back([tactic](Tactic& t) { t = tactic; }); };
  for (const int bands : {1, 2, 4}) {
    for (const int panels : {1, 2, 4}) {
      if (target.traits.matrices) add_whole({.bands = bands, .panels = panels});
    }
  }
  for (const Tactic& whole :
       {Tactic{4, 2}, {2, 1, 64, 8}, {4, 1, 128, 16}, {4, 2, 128, 8}, {4, 2, 64, 4}, {8, 2, 256, 16}})
    add_whole(whole);
  static constexpr std::pair<int, int> kTiles[]{{1, 1}, {2, 1}, {4, 1}, {8, 1}, {1, 2}, {2, 2}, {4, 2},
                                                {6, 2}, {8, 2}, {2, 4}, {3, 4}, {4, 4}, {6, 4}};
  for (const std::pair<int, int>& tile : kTiles)
    all.push_back(of_threads([tile](Tactic& t) { std::tie(t.pixels, t.slices) = tile; }));
  for (const int split : {1, 2, 4, 8}) all.push_back(of_threads([split](Tactic& t) { t.split = split; }));
  for (const int size : {16, 32, 64, 128, 256})
    all.push_back(of_threads([size](Tactic& t) { t.group_size = size; }));
  all.push_back(of_threads([](Tactic& t) { t.texels = !t.texels; }));
  for (int own = 1; own <= std::ssize(target.own_convolutions); ++own) add_whole({.own = own});
  return all;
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
    Tactic best = context_.default_tactic_for(problem);
    if (is_over()) return {best, false};
    Trial trial(context_, problem);
    const std::vector<Command> baseline = trial.commands_for(best);
    const std::vector<float> expected = trial.result_of(baseline);
    // The first timing only decides how often to repeat the step in the second.
    Seconds fastest = trial.time(baseline, trial.time(baseline, Seconds::max()));

    std::vector<Tactic> tried{best};
    for (const Variation& vary : variations_) {
      if (is_over()) return {best, false};
      Tactic candidate = best;
      vary(candidate);
      if (std::ranges::count(tried, candidate) == 0 && context_.allows(problem, candidate)) {
        const Seconds time = try_out(trial, tried.emplace_back(candidate), expected, fastest);
        if (time < kTuningMargin * fastest) std::tie(best, fastest) = std::tie(candidate, time);
      }
      if (options_.progress) options_.progress(++done_, total_);
    }
    return {best, true};
  }

 private:
  /// A candidate that the driver cannot build, or that computes something else, takes for ever.
  Seconds try_out(Trial& trial, const Tactic& tactic, const std::vector<float>& expected, Seconds to_beat) {
    std::vector<Command> commands;
    try {
      commands = trial.commands_for(tactic);
    } catch (const Error& error) {
      g_log("Sinew", G_LOG_LEVEL_INFO, "%s", error.what());
      return Seconds::max();
    }
    if (trial.matches(trial.result_of(commands), expected)) return trial.time(commands, to_beat);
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
  check_matrices(context, lowered);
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
