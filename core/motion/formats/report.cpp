#include "core/motion/formats/report.h"

#include <glib.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/motion/formats/text.h"

namespace sinew {
namespace {

using Person = History::Person;
using Cells = std::vector<std::string>;

constexpr std::string_view kPageStart =
    "<!DOCTYPE html>\n<!-- Made by Sinew, which may replace this file. -->\n";
constexpr std::string_view kPageStartOfACamera = "<!DOCTYPE html>\n<!-- Made by Sinew from a camera. -->\n";

// Left is orange and right is blue, as in the drawn video. Right is also dashed in print, which may be grey.
constexpr std::string_view kPageHead = R"(<html lang=en>
<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel=icon href="data:,">
<style>
:root { color-scheme: light dark; --faint: #8884; --quiet: #777; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 76rem; margin: 1.5rem auto; padding: 0 1rem; }
h1, h2, td { overflow-wrap: anywhere; }
h1 { margin: 2rem 0 0; }
h2 { margin: 2rem 0 .3rem; border-bottom: 1px solid var(--faint); }
p { margin: .3rem 0; }
small, .facts { color: var(--quiet); font-weight: normal; }
table { border-collapse: collapse; margin: .6rem 0; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .15rem 1.2rem .15rem 0; border-bottom: 1px solid var(--faint); }
summary { cursor: pointer; font-weight: 600; margin-top: .6rem; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)); gap: .5rem 1rem; }
figure { margin: .4rem 0 0; break-inside: avoid; }
figcaption span { font-size: 85%; margin-left: .7em; }
svg { width: 100%; font-size: 12px; }
path { fill: none; stroke: currentColor; }
text { fill: currentColor; text-anchor: middle; }
.degrees, .time { color: var(--quiet); }
.degrees { text-anchor: end; }
.grid { color: var(--faint); }
.line { stroke-width: 1.8; stroke-linejoin: round; stroke-linecap: round; }
.left { color: #d96c00; }
.right { color: #1287d1; }
.middle { color: #2f9647; }
.mark { color: #a550c8; }
path.mark { stroke-dasharray: 3 3; }
@media print { .line.right { stroke-dasharray: 5 4; } }
</style>
)";

/// The cells are plain text.
std::string table(const char* style, const Cells& header, const std::vector<Cells>& rows) {
  if (rows.empty()) return "";
  const auto row = [](const char* tag, const Cells& cells) {
    std::string text = "<tr>";
    for (const std::string& cell : cells) text += concat("<", tag, ">", html_text(cell));
    return text + '\n';
  };
  std::string text = concat("<table class=", style, ">\n<thead>", row("th", header), "<tbody>\n");
  for (const Cells& cells : rows) text += row("td", cells);
  return text + "</table>\n";
}

std::string degrees(float value) { return decimal(value, 0) + "°"; }

std::string range_of(const Series& series) {
  const float low = std::ranges::min(series.stretches(), {}, &Series::Stretch::low).low;
  const float high = std::ranges::max(series.stretches(), {}, &Series::Stretch::high).high;
  return degrees(low) == degrees(high) ? degrees(low) : concat(decimal(low, 0), "–", degrees(high));
}

/// `left_upper_arm` is the `left` line in the chart `Upper arm`.
std::pair<std::string, std::string> side_and_title(std::string name) {
  const std::string side = name.starts_with("left_") ? "left" : name.starts_with("right_") ? "right" : "";
  if (!side.empty()) name.erase(0, side.size() + 1);
  std::ranges::replace(name, '_', ' ');
  if (!name.empty()) name.front() = g_ascii_toupper(name.front());
  return {side, name};
}

std::vector<Chart::Mark> marks_of(const History& history, const Person& person) {
  std::vector<Chart::Mark> marks;
  for (const History::Event& event : history.events) {
    if (event.id != person.id) continue;
    if (event.event == "repetition") marks.push_back({event.time, concat(event.count.value_or(0))});
    if (event.event == "fall") marks.push_back({event.time, "fall"});
  }
  std::ranges::stable_sort(marks, {}, &Chart::Mark::time);
  return marks;
}

/// A chart for each angle of this sort that was seen, with left and right together. A photo has only values.
std::string figures(const History& history, const Person& person, bool of_joints, bool in_3d) {
  struct Figure {
    std::string title;
    std::string legend;
    Chart chart;
  };
  const Chart blank{person.first_seen, person.last_seen, {}, marks_of(history, person)};
  std::vector<Figure> all;
  for (size_t i = 0; i < history.angles.size(); ++i) {
    const AngleDefinition& angle = history.angles[i];
    const Series& series = person.series[in_3d ? history.angles.size() + i : i];
    if ((angle.kind == AngleDefinition::Kind::Joint) != of_joints || series.stretches().empty()) continue;
    const auto [side, title] = side_and_title(angle.name);
    if (all.empty() || all.back().title != title) all.push_back({title, "", blank});
    const std::string style = side.empty() ? "middle" : side;
    all.back().legend += concat(" <span class=", style, ">", side, " ", range_of(series), "</span>");
    all.back().chart.lines.push_back({&series, style});
  }
  std::string text;
  for (const auto& [title, legend, chart] : all) {
    text += concat("<figure><figcaption>", html_text(title), legend, "</figcaption>",
                   person.frames > 1 ? chart.svg(title + " over time") : "", "</figure>\n");
  }
  return text;
}

std::string repetitions_of(const History& history, const Person& person) {
  std::vector<Cells> rows;
  std::map<std::string, double> previous;
  for (const History::Event& event : history.events) {
    if (event.id != person.id || event.event != "repetition") continue;
    const auto last = previous.find(event.rule);
    rows.push_back({event.rule, concat(event.count.value_or(0)), clock_text(event.time),
                    last == previous.end() ? "" : clock_text(event.time - last->second)});
    previous[event.rule] = event.time;
  }
  return table("repetitions", {"Rule", "Repetition", "Time", "Since the last"}, rows);
}

std::string section_of(const History& history, const Person& person) {
  const std::string when =
      concat(" <small>", clock_text(person.first_seen), " to ", clock_text(person.last_seen), ", in ",
             count_of(person.frames, "frame", "frames"), "</small>");
  std::string text = concat("<section class=person>\n<h2>Person ", person.id, history.is_photo ? "" : when,
                            "</h2>\n", repetitions_of(history, person));
  bool is_first = true;
  for (const bool of_joints : {true, false}) {
    for (const bool in_3d : {false, true}) {
      const std::string charts = figures(history, person, of_joints, in_3d);
      if (charts.empty()) continue;
      text +=
          concat(std::exchange(is_first, false) ? "<details open>" : "<details>", "<summary>",
                 of_joints ? "Joint" : "Segment", " angles ", in_3d ? "in 3D" : "in the picture", " <small>",
                 of_joints ? "180° is straight" : "from upright; feet, shoulders and pelvis from level",
                 "</small></summary>\n<div class=charts>\n", charts, "</div></details>\n");
    }
  }
  return concat(text, is_first ? "<p>No angle had all its joints in sight.\n" : "", "</section>\n");
}

std::string totals_of(const History& history) {
  std::vector<Cells> rows;
  for (const RuleStatus& rule : history.rules) {
    Cells counts;
    if (const auto totals = history.totals.find(rule.name); totals != history.totals.end()) {
      for (const auto& [event, count] : totals->second) {
        if (event != "count") counts.push_back(concat(count, " × ", event));
      }
    }
    rows.push_back({rule.name, counts.empty() ? "none" : join(counts)});
  }
  return table("totals", {"Rule", "Events"}, rows);
}

std::string details_of(const RuleEvent& event) {
  Cells details;
  if (!event.direction.empty()) details.push_back(event.direction);
  if (event.count) details.push_back(concat("count ", *event.count));
  if (event.angle) details.push_back("at " + degrees(*event.angle));
  if (event.duration)
    details.push_back("after " + clock_text(std::chrono::duration<double>(*event.duration).count()));
  return join(details);
}

std::string events_of(const History& history) {
  if (history.rules.empty()) return "";
  std::vector<const History::Event*> events;
  for (const History::Event& event : history.events) events.push_back(&event);
  std::ranges::stable_sort(events, {}, &History::Event::time);
  std::vector<Cells> rows;
  for (const History::Event* event : events)
    rows.push_back(
        {clock_text(event->time), event->rule, event->event, concat(event->id), details_of(*event)});
  return concat(
      "<h2>Events</h2>\n", rows.empty() ? "<p>There were none.\n" : "",
      history.events_left_out > 0 ? concat("<p>The first ", history.events_left_out, " are left out.\n") : "",
      table("events", {"Time", "Rule", "Event", "Person", "Details"}, rows));
}

std::string article_of(const History& history) {
  const std::vector<const Person*> people = history.main_people();
  const size_t everyone = history.people.size() + history.people_left_out;
  Cells facts{count_of(everyone, "person", "people")};
  if (people.size() < everyone)
    facts.front() += concat(", of whom the ", people.size(), " seen longest are shown");
  if (!history.is_photo) facts.push_back(concat(clock_text(history.start), " to ", clock_text(history.end)));
  facts.push_back(concat(history.label.size.width, " × ", history.label.size.height, " pixels"));
  if (history.label.time) facts.push_back("started " + iso_8601(*history.label.time));

  std::string text = concat("<article>\n<h1>", html_text(history.input), "</h1>\n<p class=facts>",
                            join(facts, " · "), "</p>\n", totals_of(history));
  for (const Person* person : people) text += section_of(history, *person);
  return concat(text, events_of(history), "</article>\n");
}

}  // namespace

std::string report_html(std::span<const History> inputs, bool is_whole, bool is_from_camera) {
  std::string text =
      concat(is_from_camera ? kPageStartOfACamera : kPageStart, kPageHead, "<title>",
             inputs.size() == 1 ? html_text(inputs.front().input) : concat(inputs.size(), " inputs"),
             " – Sinew</title>\n",
             is_whole ? "" : "<p><strong>The job did not finish, so this is only a part.</strong>\n");
  for (const History& input : inputs) text += article_of(input);
  return text + "</html>\n";
}

bool is_repeatable_report(std::string_view start) { return start.starts_with(kPageStart); }

}  // namespace sinew
