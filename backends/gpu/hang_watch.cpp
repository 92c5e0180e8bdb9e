#include "backends/gpu/hang_watch.h"

#include <glib.h>

#include <mutex>
#include <vector>

namespace sinew::gpu {
namespace {

using Seconds = std::chrono::duration<double>;

// Kernel drivers reset a GPU after at most a few seconds, so this only ends a wait that they have missed.
constexpr Seconds kLimit{30};
// A software driver compiles while it runs, and may share its cores with anything.
constexpr Seconds kSoftwareLimit{600};
constexpr double kMostSeconds = 1e6;

Seconds limit_for(const Traits& traits) {
  const char* setting = g_getenv("SINEW_GPU_TIMEOUT");
  if (!setting || !*setting) return traits.is_software ? kSoftwareLimit : kLimit;
  char* end = nullptr;
  const double seconds = g_ascii_strtod(setting, &end);
  if (*end || !(seconds > 0 && seconds <= kMostSeconds)) {
    fail(ErrorKind::Settings, "SINEW_GPU_TIMEOUT is '", setting,
         "', and must be a number of seconds above 0 and up to a million");
  }
  return Seconds(seconds);
}

}  // namespace

HangWatch::HangWatch(const Traits& traits)
    : device_(concat(traits.backend, " device ", traits.name)),
      limit_(std::chrono::round<std::chrono::nanoseconds>(limit_for(traits))) {}

void HangWatch::check() const {
  if (!has_hung_) return;
  fail(ErrorKind::Device, device_, " is lost: its work did not finish in ", Seconds(limit_).count(),
       " s. If it is only slow, set SINEW_GPU_TIMEOUT to more seconds");
}

void HangWatch::give_up(std::shared_ptr<const void> device) const {
  static std::mutex mutex;
  static auto& held = *new std::vector<std::shared_ptr<const void>>;
  const std::lock_guard lock(mutex);
  if (!has_hung_.exchange(true)) held.push_back(std::move(device));
}

}  // namespace sinew::gpu
