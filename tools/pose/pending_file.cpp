#include "tools/pose/pending_file.h"

#include <fcntl.h>
#include <glib.h>

#include <cstdio>

#include "core/base/error.h"

namespace sinew::tools {
namespace {

std::string time_now() {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char* text = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
  return text;
}

}  // namespace

PendingFile::PendingFile(std::string path, Content content, const OutputPaths& paths)
    : path_(std::move(path)), content_(content) {
  const std::string stem = content == Content::Unique ? concat(path_, ".", time_now()) : path_;
  for (int number = 1;; ++number) {
    draft_ = concat(stem, ".", number, ".part");
    if (!paths.is_taken(draft_) && try_draft()) return;
  }
}

bool PendingFile::try_draft() {
  file_.reset(open(draft_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!file_) fail("cannot write ", path_, ": ", g_strerror(errno));
  // Its last owner may have renamed it between the opening and the locking.
  return file_.try_lock() && file_.is_named(draft_) && !keeps_draft();
}

PendingFile::~PendingFile() {
  if (!is_committed_ && !keeps_draft()) std::remove(draft_.c_str());
}

bool PendingFile::keeps_draft() const {
  return content_ == Content::Unique && !is_committed_ && file_.size() > 0;
}

void PendingFile::commit() {
  if (!file_.sync() || std::rename(draft_.c_str(), path_.c_str()) != 0)
    fail("cannot write ", path_, ": ", g_strerror(errno));
  is_committed_ = true;
}

}  // namespace sinew::tools
