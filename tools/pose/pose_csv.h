#pragma once

#include <string>
#include <vector>

#include "core/motion/formats/frame_record.h"
#include "tools/pose/input.h"

namespace sinew::tools {

/// Poses as CSV. The columns follow from the model and the options, whoever is seen.
class PoseCsv {
 public:
  /// A live file also has the columns `clock` and `event`.
  PoseCsv(const PoseLayout& layout, bool has_angles, bool is_live);

  std::string header() const;
  /// One for each person.
  std::string rows(const FrameRecord& frame) const;
  /// A row with nobody in it, which says what befell the camera. Empty unless the file is live.
  std::string event_row(const FrameRecord& frame, const char* event) const;

 private:
  std::vector<std::string> pose_columns() const;
  std::vector<std::string> cells_of(const Pose& pose) const;
  std::string row(const FrameRecord& frame, std::vector<std::string> pose, const char* event) const;

  const PoseLayout& layout_;
  std::vector<std::string> angles_;
  bool is_live_;
};

/// Whether Sinew wrote this line as the header for a video or photo, and nobody has added a column.
bool is_csv_header_of_a_file(const std::string& line);

}  // namespace sinew::tools
