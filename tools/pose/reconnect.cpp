#include "tools/pose/reconnect.h"

#include <iostream>
#include <thread>

namespace sinew::tools {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kShortestPause(250);
constexpr milliseconds kLongestPause(4000);
constexpr milliseconds kNap(50);

void pause_for(milliseconds time, const Batch& batch) {
  for (; time.count() > 0 && !batch.interrupted; time -= kNap) std::this_thread::sleep_for(kNap);
}

}  // namespace

void run_reconnecting(Batch& batch, const std::string& input) {
  History history;
  std::string last_reason;
  for (milliseconds pause = kShortestPause; !batch.interrupted; pause = std::min(2 * pause, kLongestPause)) {
    const uint64_t earlier_frames = history.frames;
    try {
      return Job(batch, input, input, history).run();
    } catch (const InputLost& loss) {
      if (history.frames > earlier_frames) {
        pause = kShortestPause;
        last_reason.clear();
      }
      // A camera may be away for weeks, which should not fill the log.
      if (std::exchange(last_reason, loss.what()) != loss.what())
        std::cerr << "sinew: " << input << ": " << loss.what() << "; trying again\n";
      history.was_lost = true;
    }
    pause_for(pause, batch);
  }
}

}  // namespace sinew::tools
