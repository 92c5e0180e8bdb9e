#include "tools/pose/result_file.h"

#include <fcntl.h>
#include <glib.h>

#include <iostream>

#include "core/base/error.h"

namespace sinew::tools {

ResultFile::ResultFile(std::string path, OutputKind kind, OutputPaths& paths)
    : path_(std::move(path)), kind_(kind), paths_(paths) {}

void ResultFile::open(bool is_live) {
  // A URL may turn out to be a camera after a file has begun.
  if (is_live && pending_) pending_->set_content(PendingFile::Content::Recording);
  if (file()) return;
  is_live_ = is_live;
  if (is_stream(path_)) {
    direct_.reset(path_ == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                               : ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!direct_) give_up(g_strerror(errno));
  } else if (is_live) {
    open_recording();
  } else {
    pending_.emplace(path_, kind_, PendingFile::Content::Repeatable, paths_);
  }
}

void ResultFile::open_recording() {
  const std::string wanted = std::exchange(path_, paths_.claim_unused_like(path_));
  if (path_ != wanted) say_it_is_kept(wanted, path_, kind_);
  direct_.reset(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!direct_) give_up(g_strerror(errno));
  if (direct_.try_lock() && direct_.size() == 0) return;
  direct_.reset(-1);
  give_up("another process is writing it");
}

void ResultFile::append(std::string_view text) {
  if (failure_) give_up(failure_);
  if (!file().append(text)) give_up(g_strerror(errno));
  is_used_ = true;
}

void ResultFile::finish(bool is_whole) {
  if (pending_ && is_used_) pending_->commit(is_whole && !failure_);
  if (!direct_) return;
  if (!failure_ && !direct_.sync()) give_up(g_strerror(errno));
  if (is_stream(path_)) return;
  if (is_used_) {
    std::cerr << concat("  wrote ", path_, "\n");
  } else {
    unlink(path_.c_str());
  }
}

void ResultFile::give_up(const char* reason) {
  failure_ = reason;
  fail("cannot write ", path_ == "-" ? "to standard output" : path_, ": ", reason);
}

}  // namespace sinew::tools
