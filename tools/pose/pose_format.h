#pragma once

#include <string>

namespace sinew::tools {

enum class PoseFormat { JsonLines, Csv, Trc, Bvh, Coco, OpenPose };

/// Each throws if there is no such format: by its name for `--format`, and by a file's extension.
PoseFormat format_named(const std::string& name);
PoseFormat format_of_file(const std::string& path);

/// What follows the input's name, for a file in a folder.
const char* file_ending(PoseFormat format);

}  // namespace sinew::tools
