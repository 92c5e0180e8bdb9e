#pragma once

#include <optional>
#include <string>

#include "tools/pose/pending_file.h"

namespace sinew::tools {

/// A file of text, such as poses or events. It holds only whole pieces, also when the disk fills.
///
/// The text for a video or photo goes to a draft. A camera's goes straight to a new file, where it can be
/// read as it comes and outlasts a power cut.
class ResultFile {
 public:
  /// The path `-` is standard output.
  ResultFile(std::string path, OutputKind kind, OutputPaths& paths);

  const std::string& path() const { return path_; }
  /// Each input calls it before it writes. Throws if the file cannot be made.
  void open(bool is_live);
  /// It was first opened for a camera.
  bool is_live() const { return is_live_; }
  /// Throws if the file cannot be written.
  void append(std::string_view text);
  /// Whether anything was appended, if only an empty text.
  bool is_used() const { return is_used_; }
  bool has_failed() const { return failure_ != nullptr; }
  /// Puts the file on the disk, under its name. Throws if that fails. A file that was not used is not kept.
  void finish(bool is_whole);

 private:
  void open_recording();
  const Descriptor& file() const { return pending_ ? pending_->file() : direct_; }
  [[noreturn]] void give_up(const char* reason);

  std::string path_;
  OutputKind kind_;
  OutputPaths& paths_;
  std::optional<PendingFile> pending_;
  Descriptor direct_;
  bool is_live_ = false;
  bool is_used_ = false;
  /// Once a piece is missing, no more are written.
  const char* failure_ = nullptr;
};

}  // namespace sinew::tools
