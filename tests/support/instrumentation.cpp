#include "tests/support/instrumentation.h"

#include <malloc.h>

#include "core/base/error.h"

// Every sanitizer with an allocator of its own defines it.
extern "C" [[gnu::weak, gnu::visibility("default")]] size_t __sanitizer_get_current_allocated_bytes();

namespace sinew::test {

bool is_sanitized() { return __sanitizer_get_current_allocated_bytes != nullptr; }

size_t heap_in_use() {
  if (is_sanitized()) return __sanitizer_get_current_allocated_bytes();
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

std::string cap(size_t megabytes, int seconds) {
  if (!is_sanitized()) return concat("ulimit -v ", megabytes * 1024, "; ulimit -t ", seconds, "; ");
  // A sanitizer reserves terabytes of addresses, pads every block, and runs several times slower.
  return concat("export ASAN_OPTIONS=$ASAN_OPTIONS:max_allocation_size_mb=", megabytes,
                ":hard_rss_limit_mb=", 4 * megabytes, "; ulimit -t ", 10 * seconds, "; ");
}

}  // namespace sinew::test
