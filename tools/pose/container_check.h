#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sinew::tools {

/// Finds out whether a video file is cut short or has a hole, which GStreamer's demuxers pass over in
/// silence. A container is a chain of blocks that each state their size, and this follows that chain.
class ContainerCheck {
 public:
  /// An AVI file may have stray bytes between its frames, which do harm only when it is read without its
  /// index.
  enum class Format { Mp4, Matroska, Avi, StreamedAvi, Flv, Asf, TransportStream };

  /// `packet_size` is a transport stream's.
  explicit ContainerCheck(Format format, int packet_size = 0) : format_(format), packet_size_(packet_size) {}

  /// Takes pieces of the file in any order, and passes over those that it has no use for.
  void feed(uint64_t offset, std::string_view bytes);
  /// Where the next piece should start. Empty if no more are needed.
  std::optional<uint64_t> wanted() const;
  /// What is wrong with the file, given its size.
  std::optional<std::string> damage(uint64_t file_size);

 private:
  /// Reads the header at `block_`, and moves on to the next.
  void step();
  /// Each gives the distance to the next header, or 0 where the chain ends.
  uint64_t step_mp4();
  uint64_t step_matroska();
  uint64_t step_avi();
  uint64_t step_flv();
  uint64_t step_asf();
  uint64_t step_transport_stream();
  /// The block at hand says that the file goes on for that many bytes.
  uint64_t promise(uint64_t size);
  uint64_t note_hole();
  uint64_t big_endian(size_t offset, size_t size) const;
  uint64_t little_endian(size_t offset, size_t size) const;

  Format format_;
  int packet_size_;
  uint64_t block_ = 0;
  /// The bytes from `block_` on.
  std::string header_;
  bool has_ended_ = false;
  uint64_t promised_size_ = 0;
  std::optional<uint64_t> hole_;
  /// An MP4 fragment has come, and the index that follows the last one has not.
  bool is_among_fragments_ = false;
  /// Of Matroska's segment, or of AVI's current RIFF chunk.
  std::optional<uint64_t> segment_end_;
};

}  // namespace sinew::tools
