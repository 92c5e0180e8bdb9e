#pragma once

#include <string>
#include <vector>

// Charts of angles over time, as SVG for the report's style sheet.

namespace sinew {

/// An angle over time, in bounded memory. A long one keeps the lowest and highest value of each stretch, so
/// no peak is lost.
class Series {
 public:
  struct Stretch {
    double time;
    float low;
    float high;
    /// The angle was not seen just before.
    bool follows_gap;
  };

  /// Times rise.
  void add(double time, float degrees, bool follows_gap);
  const std::vector<Stretch>& stretches() const { return stretches_; }

 private:
  void append(const Stretch& next);

  std::vector<Stretch> stretches_;
  double stretch_seconds_ = 0;
};

struct Chart {
  struct Line {
    const Series* series;
    /// The style sheet's class.
    std::string style;
  };
  /// A moment, such as a repetition.
  struct Mark {
    double time;
    std::string label;
  };

  /// In seconds.
  double start = 0;
  double end = 0;
  std::vector<Line> lines;
  std::vector<Mark> marks;

  std::string svg(const std::string& title) const;
};

/// As in `7.4 s`, `2:05.0` or `1:02:05.0`.
std::string clock_text(double seconds, int decimals = 1);
/// Safe as an element's content and as an attribute's value.
std::string html_text(const std::string& text);

}  // namespace sinew
