#include "tools/pose/provenance.h"

#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/motion/formats/bvh.h"
#include "core/motion/formats/coco.h"
#include "core/motion/formats/openpose.h"
#include "core/motion/formats/report.h"
#include "core/motion/formats/trc.h"
#include "tools/pose/paths.h"
#include "tools/pose/pose_csv.h"

namespace sinew::tools {
namespace {

using namespace std::string_view_literals;

/// Its length is even, as AVI needs, and fits the one byte that the headers below give it.
constexpr std::string_view kMark = "Drawn by Sinew, which may replace this file.";
static_assert(kMark.size() % 2 == 0 && kMark.size() < 100);
/// The CRC-32 of the PNG chunk that holds the mark.
constexpr auto kPngChecksum = "\xa3\x76\x48\x50"sv;
constexpr auto kPngEnd = "\0\0\0\0IEND\xae\x42\x60\x82"sv;

constexpr size_t kLongestLine = size_t{1} << 22;

/// A camera's lines have the time of day.
bool is_json_of_a_file(const std::string& line, const char* key, const char* other_key) {
  const auto json = nlohmann::json::parse(line, nullptr, false);
  return json.contains(key) && json.contains(other_key) && !json.contains("time");
}

bool is_repeatable_text(const std::string& path, OutputKind kind, size_t size) {
  const std::string start = read_part(path, 0, std::min(size, kLongestLine));
  const std::string line = start.substr(0, start.find('\n'));
  if (kind == OutputKind::Report) return is_repeatable_report(start);
  if (kind == OutputKind::Events) return is_json_of_a_file(line, "event", "onset_pts");
  return is_repeatable_trc(start) || is_repeatable_bvh(start) || is_repeatable_coco(start) ||
         is_repeatable_openpose(line) || is_csv_header_of_a_file(line) ||
         is_json_of_a_file(line, "source_pts", "poses");
}

bool is_marked(const std::string& path, int64_t size) {
  constexpr int64_t kEnd = kMark.size() + kPngChecksum.size() + kPngEnd.size();
  return read_part(path, size - kEnd, kEnd).find(kMark) != std::string::npos;
}

}  // namespace

const char* noun_for(OutputKind kind) {
  constexpr const char* kNouns[] = {"a picture", "a pose file", "a file of events", "a report"};
  return kNouns[static_cast<int>(kind)];
}

Provenance provenance_of(const std::string& path, OutputKind kind) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
    return Provenance::Nothing;
  const bool is_result = kind == OutputKind::Picture ? is_marked(path, status.st_size)
                                                     : is_repeatable_text(path, kind, status.st_size);
  return is_result ? Provenance::Result : Provenance::Other;
}

bool add_result_mark(const Descriptor& file, const std::string& extension) {
  constexpr char kSize = kMark.size();
  const auto add = [&](const std::string& header, std::string_view trailer = "") {
    return file.append(concat(header, kMark, trailer));
  };
  // Each container has an element for padding.
  if (extension == "mp4" || extension == "m4v" || extension == "mov")
    return add({0, 0, 0, kSize + 8, 'f', 'r', 'e', 'e'});
  if (extension == "mkv" || extension == "webm") return add({'\xec', static_cast<char>(0x80 | kSize)});
  if (extension == "avi") return add({'J', 'U', 'N', 'K', kSize, 0, 0, 0});
  // The name of this chunk tells an editor not to copy it.
  if (extension == "png") {
    return ftruncate(file.get(), file.size() - std::ssize(kPngEnd)) == 0 &&
           add({0, 0, 0, kSize, 's', 'i', 'N', 'W'}, concat(kPngChecksum, kPngEnd));
  }
  // Other decoders stop at the photo's end.
  return add("");
}

}  // namespace sinew::tools
