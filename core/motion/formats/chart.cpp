#include "core/motion/formats/chart.h"

#include <glib.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/motion/formats/text.h"

namespace sinew {
namespace {

constexpr size_t kMostStretches = 800;

// The chart's size, and the area in it where the lines are.
constexpr int kWidth = 480, kHeight = 190;
constexpr double kLeft = 36, kRight = 466, kTop = 18, kBottom = 168;
constexpr int kStraight = 180;
constexpr int kDegreesPerRule = 45;
constexpr int kMostTicks = 7;
/// Marks that are closer than these lose their label, and then their line.
constexpr double kLabelWidth = 18, kMarkWidth = 3;

/// A round number of seconds between the ticks of the time axis.
double tick_interval(double seconds) {
  for (const double interval :
       {0.1, 0.2, 0.5, 1., 2., 5., 10., 15., 30., 60., 120., 300., 600., 900., 1800.}) {
    if (seconds <= interval * kMostTicks) return interval;
  }
  return 3600 * std::ceil(seconds / 3600 / kMostTicks);
}

std::string label(double x, double y, const char* style, const std::string& text) {
  return concat("<text class=", style, " x=", decimal(x, 1), " y=", decimal(y, 1), ">", html_text(text),
                "</text>");
}

std::string path(const std::string& style, const std::string& steps) {
  return concat("<path class=\"", style, "\" d=\"", steps, "\"/>");
}

std::string point(double x, double y) { return decimal(x, 1) + ' ' + decimal(y, 1); }
double y_of(double degrees) { return kBottom - degrees / kStraight * (kBottom - kTop); }

}  // namespace

void Series::add(double time, float degrees, bool follows_gap) {
  append({time, degrees, degrees, follows_gap});
  if (stretches_.size() <= kMostStretches) return;
  stretch_seconds_ = std::max(2 * stretch_seconds_, 2 * (time - stretches_.front().time) / kMostStretches);
  for (const Stretch& stretch : std::exchange(stretches_, {})) append(stretch);
}

void Series::append(const Stretch& next) {
  if (stretches_.empty() || next.time - stretches_.back().time > stretch_seconds_) {
    stretches_.push_back(next);
    return;
  }
  Stretch& last = stretches_.back();
  last.low = std::min(last.low, next.low);
  last.high = std::max(last.high, next.high);
}

std::string Chart::svg(const std::string& title) const {
  const double seconds = std::max(end - start, 0.1);
  const auto x_of = [&](double time) { return kLeft + (time - start) / seconds * (kRight - kLeft); };
  std::string text = concat("<svg viewBox=\"0 0 ", kWidth, " ", kHeight, "\" role=img aria-label=\"",
                            html_text(title), "\">");

  std::string grid;
  for (int degrees = 0; degrees <= kStraight; degrees += kDegreesPerRule) {
    grid += concat("M", point(kLeft, y_of(degrees)), "H", kRight);
    text += label(kLeft - 4, y_of(degrees) + 4, "degrees", concat(degrees, "°"));
  }
  const double interval = tick_interval(seconds);
  for (int tick = 0; tick <= kMostTicks; ++tick) {
    const double time = (std::ceil(start / interval) + tick) * interval;
    if (time > start + seconds) break;
    grid += concat("M", point(x_of(time), kBottom), "v4");
    text += label(x_of(time), kHeight - 5, "time", clock_text(time, interval < 1));
  }
  text += path("grid", grid);

  double last_line = 0, last_label = 0;
  for (const Mark& mark : marks) {
    const double x = x_of(mark.time);
    if (x - last_line < kMarkWidth || x > kRight + 1) continue;
    text += path("mark", concat("M", point(last_line = x, kTop - 3), "V", kBottom));
    if (x - last_label >= kLabelWidth) text += label(last_label = x, kTop - 6, "mark", mark.label);
  }

  for (const Line& line : lines) {
    std::string steps;
    for (const auto& [time, low, high, follows_gap] : line.series->stretches()) {
      // A step of no length makes a lone value show as a dot.
      const bool starts = steps.empty() || follows_gap;
      steps += (starts ? "M" : "L") + point(x_of(time), y_of(low));
      if (starts || high > low) steps += "V" + decimal(y_of(high), 1);
    }
    text += path("line " + line.style, steps);
  }
  return text + "</svg>";
}

std::string clock_text(double seconds, int decimals) {
  const double steps = std::pow(10, decimals);
  seconds = std::round(seconds * steps) / steps;
  if (seconds < 60) return decimal(seconds, decimals) + " s";
  const auto sixtieths = [](double number, int places) {
    const double part = std::fmod(number, 60);
    return (part < 10 ? ":0" : ":") + decimal(part, places);
  };
  const double minutes = std::floor(seconds / 60);
  const std::string lead =
      minutes < 60 ? decimal(minutes, 0) : decimal(std::floor(minutes / 60), 0) + sixtieths(minutes, 0);
  return lead + sixtieths(seconds, decimals);
}

std::string html_text(const std::string& text) {
  g_autofree char* escaped = g_markup_escape_text(printable(text).c_str(), -1);
  return escaped;
}

}  // namespace sinew
