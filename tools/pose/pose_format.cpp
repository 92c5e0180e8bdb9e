#include "tools/pose/pose_format.h"

#include "core/base/error.h"
#include "tools/pose/paths.h"

namespace sinew::tools {
namespace {

struct FormatSpec {
  PoseFormat format;
  const char* name;
  const char* file_ending;
};

/// In the order of PoseFormat.
constexpr FormatSpec kFormats[] = {
    {PoseFormat::JsonLines, "jsonl", ".jsonl"}, {PoseFormat::Csv, "csv", ".csv"},
    {PoseFormat::Trc, "trc", ".trc"},           {PoseFormat::Bvh, "bvh", ".bvh"},
    {PoseFormat::Coco, "coco", "-coco.json"},   {PoseFormat::OpenPose, "openpose", "_keypoints.json"}};

}  // namespace

PoseFormat format_named(const std::string& name) {
  for (const FormatSpec& spec : kFormats) {
    if (name == spec.name) return spec.format;
  }
  fail("--format is '", name, "'; give trc, bvh, coco, openpose, jsonl or csv");
}

PoseFormat format_of_file(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension.empty() || extension == "ndjson" || extension == "json") return PoseFormat::JsonLines;
  for (const FormatSpec& spec : kFormats) {
    if ("." + extension == spec.file_ending) return spec.format;
  }
  fail("will not write poses to ", path, ", as Sinew has no .", extension,
       " format for them. Name a .csv, .jsonl, .trc or .bvh file, or give --format");
}

const char* file_ending(PoseFormat format) { return kFormats[static_cast<int>(format)].file_ending; }

}  // namespace sinew::tools
