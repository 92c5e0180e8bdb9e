#pragma once

#include <string>

#include "core/pose/pose_json.h"

namespace sinew::tools {

/// Which frame of which input.
struct FramePlace {
  std::string input;
  /// From 0.
  uint64_t number = 0;
  std::optional<Time> position;
};

/// Poses as CSV. The columns follow from the model, whoever is seen.
class PoseCsv {
 public:
  /// A live file also has the columns `clock` and `event`.
  PoseCsv(const Skeleton& skeleton, bool is_live) : skeleton_(skeleton), is_live_(is_live) {}

  std::string header() const;
  /// One for each person.
  std::string rows(const FramePlace& place, const FrameLabel& label, const PoseSet& set) const;
  /// A row with nobody in it, which says what befell the camera. Empty unless the file is live.
  std::string event_row(const FramePlace& place, const FrameLabel& label, const char* event) const;

 private:
  std::vector<std::string> pose_columns() const;
  std::string row(const FramePlace& place, const FrameLabel& label, std::vector<std::string> pose,
                  const char* event) const;

  const Skeleton& skeleton_;
  bool is_live_;
};

/// Whether Sinew wrote this line as the header for a video or photo, and nobody has added a column.
bool is_csv_header_of_a_file(const std::string& line);

}  // namespace sinew::tools
