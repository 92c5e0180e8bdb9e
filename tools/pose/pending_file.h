#pragma once

#include <string>

#include "tools/pose/descriptor.h"
#include "tools/pose/paths.h"

namespace sinew::tools {

/// A file that is written as `PATH.N.part`, and takes its own name only once it is complete. The draft is
/// locked meanwhile, so that one which a killed process left can be told from one in use.
class PendingFile {
 public:
  enum class Content {
    /// It can be made again, so a draft that is left over is written over.
    Repeatable,
    /// A camera's. Its draft also has the time in its name, and stays unless it is empty.
    Unique,
  };

  PendingFile(std::string path, Content content, const OutputPaths& paths);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  const std::string& path() const { return path_; }
  const std::string& draft() const { return draft_; }
  bool is_committed() const { return is_committed_; }
  bool keeps_draft() const;
  /// The draft holds nothing worth keeping.
  void discard() { content_ = Content::Repeatable; }
  /// Puts the content on the disk, and then gives it its name.
  void commit();

 private:
  bool try_draft();

  std::string path_;
  Content content_;
  std::string draft_;
  Descriptor file_;
  bool is_committed_ = false;
};

}  // namespace sinew::tools
