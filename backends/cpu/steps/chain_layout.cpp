#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/steps/chain.h"

namespace sinew::cpu {
namespace {

// The model of the machine. Times are in multiply-adds of a dense product, about sixteen to a cycle.
// What a core can count on keeping in its second-level cache:
constexpr double kCacheBytes = 384 << 10;
// Moving one byte into that cache, from the next level or from another core:
constexpr double kMissCost = 1.5;
// The threads meeting after a step:
constexpr double kMeetingCost = 40'000;

constexpr size_t kLongestChain = 12;
// Sizing a ring goes through every row.
constexpr int kTallestChained = 1 << 15;

double bytes_of(const Shape& shape) { return shape.count() * sizeof(float); }

/// The share of a working set that has to be fetched again each time round.
double miss_rate(double working_set) { return std::clamp(working_set / kCacheBytes - 1, 0.0, 1.0); }

/// The most input rows that one band of a link needs at once.
int widest_need(const Link& link, int band_rows) {
  int64_t widest = 1;
  for (int top = 0; top < link.height(); ++top) {
    widest = std::max(widest, link.layer->input_rows({top, std::min(top + band_rows, link.height())}).size());
  }
  return widest;
}

void size_bands(std::span<const Link> links, ChainLayout& layout) {
  // A link is asked only for the rows that the next one needs, so a preference for tall bands passes down the
  // chain.
  double share_of_height = 0;
  for (const Link& link : links) {
    const int64_t wanted = divide_up(link.layer->least_pixels, link.output_shape[2]);
    const int inherited = std::ceil(share_of_height * link.height() - 0.25);
    const int64_t rows = std::min<int64_t>(std::max<int64_t>(inherited, wanted), link.height());
    layout.band_rows.push_back(link.whole_units({0, rows}).end);
    share_of_height = std::max(share_of_height, static_cast<double>(wanted) / link.height());
  }
  // Its output is not a ring, and the layer cuts it into blocks itself. Only an epilogue that follows
  // needs the band to stay in the cache.
  if (const Link& only = links[0]; links.size() == 1) {
    const int64_t cached = kCacheBytes / 4 / (only.row_floats() * sizeof(float));
    const int64_t rows =
        only.finishes_in_kernel() ? only.height() : std::max<int64_t>(cached, layout.band_rows[0]);
    layout.band_rows[0] = only.whole_units({0, rows}).end;
  }
  for (size_t i = 1; i < links.size(); ++i) {
    const int unit = links[i - 1].layer->row_unit;
    layout.ring_rows.push_back(round_up(widest_need(links[i], layout.band_rows[i]) + unit - 1, unit));
  }
}

/// The time of one task that computes `rows` of the last link.
double cost_of_rows(std::span<const Link> links, const ChainLayout& layout, Range rows) {
  double working_set = 0;
  for (const Link& link : links) working_set += link.layer->weight_bytes;
  for (size_t i = 0; i < layout.ring_rows.size(); ++i) {
    working_set += layout.ring_rows[i] * links[i].row_floats() * sizeof(float);
  }
  double cost = 0;
  for (size_t i = links.size(); i-- > 0 && rows.size() > 0;) {
    const Link& link = links[i];
    rows = link.whole_units(rows);
    const double share = static_cast<double>(rows.size()) / link.height();
    const double bands = divide_up(rows.size(), layout.band_rows[i]);
    double missed = link.layer->weight_bytes * (1 + (bands - 1) * miss_rate(working_set));
    if (i + 1 < links.size()) missed += 2 * share * bytes_of(link.output_shape) * miss_rate(working_set);
    cost += share * link.layer->cost + missed * kMissCost;
    rows = link.layer->input_rows(rows);
  }
  return cost;
}

ChainLayout lay_out(std::span<const Link> links, int threads) {
  const Link& last = links.back();
  int64_t work = 0;
  for (const Link& link : links) work += link.layer->cost;

  ChainLayout layout{.tasks = tasks_for(work, divide_up(last.height(), last.layer->row_unit), threads)};
  size_bands(links, layout);
  for (int task = 0; task < layout.tasks; ++task) {
    layout.cost = std::max(layout.cost, cost_of_rows(links, layout, last.rows_of({task, layout.tasks})));
  }
  const double whole_cost = cost_of_rows(links, layout, {0, last.height()});
  const auto consider = [&](ChainLayout::Split split, int tasks, double cost) {
    if (tasks > 1 && cost < layout.cost) layout = {tasks, split, layout.band_rows, layout.ring_rows, cost};
  };
  const int64_t images = last.output_shape[0];
  const int image_tasks = tasks_for(work, images, threads);
  consider(ChainLayout::Split::Images, image_tasks, whole_cost * divide_up(images, image_tasks) / images);
  if (links.size() == 1 && last.layer->splits_channels) {
    constexpr int kLeastChannels = 32;
    const int tasks = tasks_for(work, last.output_shape[3] / kLeastChannels, threads);
    const double repeated = bytes_of(last.input_shape) * kMissCost + last.layer->input_cost;
    consider(ChainLayout::Split::Channels, tasks, (whole_cost + repeated * (tasks - 1)) / tasks);
  }
  // The output is written once and read once.
  const double output_bytes = bytes_of(last.output_shape) / layout.tasks;
  layout.cost +=
      2 * output_bytes * miss_rate(2 * output_bytes) * kMissCost + (layout.tasks > 1) * kMeetingCost;
  return layout;
}

}  // namespace

std::vector<Chain> cut_into_chains(std::span<const Link> links, int threads) {
  // For each link, the best chain that starts there, and the time from there to the end.
  std::vector<Chain> best(links.size());
  std::vector<double> time_from(links.size() + 1, 0);
  for (size_t first = links.size(); first-- > 0;) {
    time_from[first] = std::numeric_limits<double>::infinity();
    for (size_t count = 1; count <= std::min(kLongestChain, links.size() - first); ++count) {
      if (count > 1 && links[first + count - 1].height() > kTallestChained) break;
      ChainLayout layout = lay_out(links.subspan(first, count), threads);
      const double time = layout.cost + time_from[first + count];
      if (time >= time_from[first]) continue;
      time_from[first] = time;
      best[first] = {count, std::move(layout)};
    }
  }
  std::vector<Chain> chains;
  for (size_t first = 0; first < links.size(); first += chains.back().links) chains.push_back(best[first]);
  return chains;
}

}  // namespace sinew::cpu
