#include "tools/pose/container_check.h"

#include <algorithm>
#include <bit>

#include "core/base/error.h"

namespace sinew::tools {
namespace {

/// The longest header, which is ASF's.
constexpr size_t kHeaderSize = 24;
/// Keeps sums of sizes from overflowing.
constexpr uint64_t kLargestBlock = uint64_t{1} << 56;

constexpr uint64_t kMatroskaSegment = 0x18538067;
constexpr uint64_t kMatroskaCluster = 0x1F43B675;

bool is_printable(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char letter) { return letter >= ' ' && letter <= '~'; });
}

/// Matroska's numbers tell their length by the zeros that they start with.
size_t length_of_number(char first) { return std::countl_zero(static_cast<uint8_t>(first)) + 1; }

}  // namespace

void ContainerCheck::feed(uint64_t offset, std::string_view bytes) {
  for (auto from = wanted(); from && *from >= offset && *from - offset < bytes.size(); from = wanted()) {
    header_ += bytes.substr(*from - offset, kHeaderSize - header_.size());
    if (header_.size() == kHeaderSize) step();
  }
}

std::optional<uint64_t> ContainerCheck::wanted() const {
  return has_ended_ ? std::nullopt : std::optional(block_ + header_.size());
}

std::optional<std::string> ContainerCheck::damage(uint64_t file_size) {
  // The last blocks may be shorter than the longest header.
  while (wanted() == file_size && !header_.empty()) step();
  if (hole_) return concat("it is damaged at byte ", *hole_, " of ", file_size);
  if (promised_size_ <= file_size) return std::nullopt;
  return concat("it is cut short, with ", file_size, " of at least ", promised_size_, " bytes");
}

void ContainerCheck::step() {
  const size_t known = header_.size();
  header_.resize(kHeaderSize);
  const uint64_t distance = [&] {
    switch (format_) {
      case Format::Mp4:
        return step_mp4();
      case Format::Matroska:
        return step_matroska();
      case Format::Avi:
      case Format::StreamedAvi:
        return step_avi();
      case Format::Flv:
        return step_flv();
      case Format::Asf:
        return step_asf();
      default:
        return step_transport_stream();
    }
  }();
  has_ended_ = distance == 0 || distance > kLargestBlock;
  header_ = distance < known ? header_.substr(distance, known - distance) : "";
  block_ += distance;
}

uint64_t ContainerCheck::step_mp4() {
  const std::string type = header_.substr(4, 4);
  const uint64_t size = big_endian(0, 4) == 1 ? big_endian(8, 8) : big_endian(0, 4);
  // Some cameras put data of their own after the last box.
  if (!is_printable(type)) return is_among_fragments_ ? note_hole() : 0;
  if (type == "moof" || type == "mfra") is_among_fragments_ = type == "moof";
  return type == "mdat" || type == "moov" || type == "moof" ? promise(size) : size;
}

uint64_t ContainerCheck::step_matroska() {
  if (block_ == segment_end_) return 0;
  const size_t id_length = length_of_number(header_[0]);
  const size_t size_length = length_of_number(header_[id_length]);
  if (id_length > 4 || size_length > 8) return note_hole();
  const uint64_t id = big_endian(0, id_length);
  // A recorder that cannot go back to write a size sets all its bits.
  const uint64_t unknown = (uint64_t{1} << 7 * size_length) - 1;
  const uint64_t content = big_endian(id_length, size_length) & unknown;
  const uint64_t header = id_length + size_length;
  if (content != unknown) {
    if (segment_end_ && block_ + header + content > *segment_end_) return note_hole();
    if (id == kMatroskaSegment) segment_end_ = block_ + header + content;
    promise(header + content);
  }
  // These two hold the frames, so the chain goes on inside them.
  return id == kMatroskaSegment || id == kMatroskaCluster ? header : header + content;
}

uint64_t ContainerCheck::step_avi() {
  constexpr uint64_t kListHeader = 12;
  const uint64_t size = little_endian(4, 4);
  const uint64_t padded = 8 + size + size % 2;
  if (block_ < segment_end_) {
    if (!is_printable(header_.substr(0, 4))) return note_hole();
    return header_.starts_with("LIST") ? kListHeader : padded;
  }
  if (!header_.starts_with("RIFF") || size == 0 || size == UINT32_MAX) return 0;
  segment_end_ = block_ + promise(8 + size);
  return format_ == Format::StreamedAvi ? kListHeader : padded;
}

uint64_t ContainerCheck::step_flv() {
  constexpr uint64_t kTagHeader = 11;
  constexpr uint64_t kTrailer = 4;
  if (block_ == 0) return big_endian(5, 4) + kTrailer;
  const int type = header_[0] & 0x1f;
  const bool is_sound_video_or_script = type == 8 || type == 9 || type == 18;
  return is_sound_video_or_script ? promise(kTagHeader + big_endian(1, 3)) + kTrailer : note_hole();
}

uint64_t ContainerCheck::step_asf() {
  // The header and the data, whose GUIDs differ only in the first byte. An index may follow.
  return header_.substr(1, 3) == "\x26\xb2\x75" ? promise(little_endian(16, 8)) : 0;
}

uint64_t ContainerCheck::step_transport_stream() {
  constexpr int kTimecodedPacket = 192;
  constexpr char kSync = 0x47;
  if (header_[packet_size_ == kTimecodedPacket ? 4 : 0] == kSync) return promise(packet_size_);
  // A capture may start anywhere in a packet.
  return block_ == 0 ? 0 : note_hole();
}

uint64_t ContainerCheck::promise(uint64_t size) {
  promised_size_ = std::max(promised_size_, block_ + std::min(size, kLargestBlock));
  return size;
}

uint64_t ContainerCheck::note_hole() {
  hole_ = block_;
  return 0;
}

uint64_t ContainerCheck::big_endian(size_t offset, size_t size) const {
  uint64_t number = 0;
  for (const uint8_t byte : header_.substr(offset, size)) number = number << 8 | byte;
  return number;
}

uint64_t ContainerCheck::little_endian(size_t offset, size_t size) const {
  uint64_t number = 0;
  while (size > 0) number = number << 8 | static_cast<uint8_t>(header_[offset + --size]);
  return number;
}

}  // namespace sinew::tools
