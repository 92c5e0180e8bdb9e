#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "gst-plugins/inference/setup.h"

namespace sinew::gst {

/// Where a thread of ours sends its complaints.
struct Reporter {
  std::function<void(const std::string&)> error;
  std::function<void(const std::string&)> warning;
};

/// Ends the warning about a GPU that has failed under `backend=auto`.
inline constexpr const char* kOnWithTheCpu = "\nCarrying on with the CPU";

/// Loads and plans on a thread of its own, always working towards the newest wish. Any thread may call it.
class Loader {
 public:
  ~Loader() { stop(); }

  void start(Reporter reporter);
  /// Waits for the work in hand, and lets go of the model.
  void stop();

  void want(const Wish& wish);
  /// The last setup that was finished, which serves until the next one is. Null before the first.
  std::shared_ptr<const Setup> newest() const;
  /// Waits until the newest wish has been granted or refused.
  std::shared_ptr<const Setup> settled() const;

 private:
  void work();
  std::shared_ptr<const Setup> grant(const Wish& wish, const Setup* running);

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  bool started_ = false;
  std::optional<Wish> wish_;
  uint64_t wishes_made_ = 0;
  uint64_t wishes_handled_ = 0;
  std::shared_ptr<const Setup> setup_;

  // The thread's own.
  Reporter reporter_;
  std::optional<LoadedModel> model_;
  std::optional<ModelChoice> rejected_;
  std::thread thread_;
};

}  // namespace sinew::gst
