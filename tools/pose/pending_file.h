#pragma once

#include <string>

#include "tools/pose/descriptor.h"
#include "tools/pose/paths.h"

namespace sinew::tools {

/// A file that is written as `PATH.N.part`, and takes its own name only once it is complete. The draft is
/// locked meanwhile, so that one which a killed process left can be told from one in use.
///
/// GIO's `g_file_replace` does not serve here: it writes a new file under its final name, and it cannot keep
/// a draft under another.
class PendingFile {
 public:
  enum class Content {
    /// It can be made again, so it may replace an earlier result, and a draft that is left over.
    Repeatable,
    /// A camera's, which replaces nothing. Its draft also has the time in its name, and stays unless empty.
    Recording,
  };

  /// Throws if the path holds what must not be replaced.
  PendingFile(std::string path, OutputKind kind, Content content, OutputPaths& paths);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  const std::string& path() const { return path_; }
  const std::string& draft() const { return draft_; }
  /// The draft, open for writing.
  const Descriptor& file() const { return file_; }
  bool keeps_draft() const;
  void set_content(Content content) { content_ = content; }

  /// Puts the content on the disk, gives it its name, and says so on standard error. A result that is not
  /// whole gets a name that tells.
  void commit(bool is_whole);

 private:
  bool try_draft();
  std::string final_name(bool is_whole) const;

  std::string path_;
  /// Where the path leads, if it is a symbolic link.
  std::string target_;
  OutputKind kind_;
  Content content_;
  OutputPaths& paths_;
  std::string draft_;
  Descriptor file_;
  bool is_committed_ = false;
};

}  // namespace sinew::tools
