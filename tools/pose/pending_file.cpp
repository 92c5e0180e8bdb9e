#include "tools/pose/pending_file.h"

#include <fcntl.h>
#include <glib.h>

#include <cstdio>
#include <iostream>

#include "core/base/error.h"

namespace sinew::tools {
namespace {

std::string time_now() {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char* text = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
  return text;
}

/// A symbolic link stays one, and the file that it leads to is replaced.
std::string target_of(const std::string& path) {
  g_autofree char* target =
      g_file_test(path.c_str(), G_FILE_TEST_IS_SYMLINK) ? realpath(path.c_str(), nullptr) : nullptr;
  return target ? target : path;
}

}  // namespace

PendingFile::PendingFile(std::string path, OutputKind kind, Content content, OutputPaths& paths)
    : path_(std::move(path)), target_(target_of(path_)), kind_(kind), content_(content), paths_(paths) {
  if (is_stream(path_)) fail("cannot write ", path_, ", which is not a regular file");
  if (content == Content::Repeatable) paths.check_replaceable(path_, kind);
  const std::string stem = content == Content::Recording ? concat(target_, ".", time_now()) : target_;
  for (int number = 1;; ++number) {
    draft_ = concat(stem, ".", number, ".part");
    if (!paths.is_taken(draft_) && try_draft()) break;
  }
  if (ftruncate(file_.get(), 0) != 0) fail("cannot write ", path_, ": ", g_strerror(errno));
  file_.take_permissions_of(path_, S_IRUSR | S_IWUSR);
}

bool PendingFile::try_draft() {
  file_.reset(open(draft_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!file_) fail("cannot write ", path_, ": ", g_strerror(errno));
  // Its last owner may have renamed it between the opening and the locking.
  return file_.try_lock() && file_.is_named(draft_) && !keeps_draft();
}

PendingFile::~PendingFile() {
  if (!is_committed_ && !keeps_draft()) std::remove(draft_.c_str());
}

bool PendingFile::keeps_draft() const {
  return content_ == Content::Recording && !is_committed_ && file_.size() > 0;
}

std::string PendingFile::final_name(bool is_whole) const {
  if (content_ == Content::Recording) return paths_.claim_unused_like(target_);
  if (!is_whole) return paths_.partial_like(target_, kind_);
  try {
    paths_.check_replaceable(path_, kind_);
    return target_;
  } catch (const Error&) {
    // Another file has taken the name while the job ran.
    return paths_.claim_unused_like(target_);
  }
}

void PendingFile::commit(bool is_whole) {
  const bool is_result = content_ == Content::Repeatable;
  const bool needs_mark = is_result && kind_ == OutputKind::Picture;
  if ((needs_mark && !add_result_mark(file_, extension_of(path_))) || !file_.sync())
    fail("cannot write ", path_, ": ", g_strerror(errno));
  const std::string name = final_name(is_whole);
  file_.take_permissions_of(name);
  if (std::rename(draft_.c_str(), name.c_str()) != 0) fail("cannot write ", name, ": ", g_strerror(errno));
  is_committed_ = true;
  std::cerr << concat(is_whole || !is_result ? "  wrote " : "  kept the part that was done as ", name, "\n");
}

}  // namespace sinew::tools
