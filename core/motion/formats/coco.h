#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/motion/formats/frame_record.h"

namespace sinew {

/// COCO's results for keypoints: one JSON array, with an entry for each person in each picture.
class CocoResults {
 public:
  /// Takes the names of all the inputs, so that no two pictures get one `image_id`.
  explicit CocoResults(const std::vector<std::string>& inputs);

  /// The text for the next frame, and the text that ends the file.
  std::string add(const FrameRecord& frame);
  std::string end() const { return has_entries_ ? "\n]\n" : "[]\n"; }

 private:
  int64_t image_id(const FrameRecord& frame);

  /// For each input whose name ends in a number that no earlier one has.
  std::map<std::string, int64_t> named_ids_;
  int64_t next_id_ = 0;
  bool has_entries_ = false;
};

/// Whether Sinew wrote a file that starts like this, and not from a camera.
bool is_repeatable_coco(std::string_view start);

}  // namespace sinew
