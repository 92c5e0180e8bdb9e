#pragma once

#include <string>
#include <utility>

#include "core/base/error.h"

namespace sinew {

/// Something from the catalog is needed and is not at hand. A caller that may use the network can fetch
/// `entry` and try again.
class NotFetched : public Error {
 public:
  /// `entry` is a name in the catalog, or `auto`.
  NotFetched(const std::string& message, std::string entry)
      : Error(message, ErrorKind::NotFound), entry_(std::move(entry)) {}

  const std::string& entry() const { return entry_; }

 private:
  std::string entry_;
};

/// The message is these parts, and then the command that fetches the entry.
template <typename... Parts>
[[noreturn, gnu::cold]] void fail_to_find(const std::string& entry, const Parts&... parts) {
  throw NotFetched(concat(parts..., " sinew fetch ", entry), entry);
}

}  // namespace sinew
