#pragma once

#include <condition_variable>
#include <thread>

#include "core/stream/stage_plan.h"

namespace sinew {

/// Ends the warning about a GPU that has failed under `backend=auto`.
inline constexpr const char* kOnWithTheCpu = "\nCarrying on with the CPU";

/// What a cascade tells its owner. No lock is held during a call, which may come from any thread but a
/// session's.
class Observer {
 public:
  virtual ~Observer() = default;

  /// No model can run.
  virtual void on_error(const std::exception& error) = 0;
  /// Something has failed or is missing, and the stream goes on.
  virtual void on_warning(const Error& /*warning*/) {}
  /// The `refused` settings did not work, so the cascade has gone back to the `kept` ones.
  virtual void on_refusal(const ModelSettings& /*refused*/, const ModelSettings& /*kept*/) {}
  /// No model was named, and this catalog entry was taken.
  virtual void on_choice(const std::string& /*entry*/) {}
  virtual void on_plan(const StagePlan& /*plan*/) {}
};

/// The plans of a cascade's stages, which change together or not at all.
struct Plans {
  /// Null if there is one stage only.
  std::shared_ptr<const StagePlan> finder;
  /// Null before the first frame, and after an error.
  std::shared_ptr<const StagePlan> last;
  /// The role of the last stage's model, which is known as soon as that has loaded.
  Role role = Role::None;
  /// Empty unless parts are wanted.
  std::vector<PartPlan> parts;
};

/// Loads and plans models on a thread of its own, always for the newest config. A change that fails is
/// refused, and what ran before goes on. Any thread may call it.
class Planner {
 public:
  Planner(SessionPool& sessions, Observer& observer) : sessions_(sessions), observer_(observer) {}
  ~Planner() { stop(); }

  void start(const PlanConfig& config);
  /// Waits for the work in hand, and lets go of the models.
  void stop();

  void configure(const PlanConfig& config);
  /// The last plans that were finished. They serve until the next ones are.
  Plans newest() const;
  /// Waits until the newest config has been planned or refused.
  Plans settled() const;

 private:
  /// The models that a config names.
  struct Models {
    PlanConfig config;
    std::string name;
    std::optional<LoadedModel> finder;
    std::optional<LoadedModel> last;
    std::vector<std::pair<PartRole, LoadedModel>> parts;
  };

  void work();
  Plans plan_or_refuse(const PlanConfig& config);
  Plans plan(const PlanConfig& config);
  bool has_loaded(const PlanConfig& config) const;
  void load(const PlanConfig& config);
  void announce(const Plans& plans);

  SessionPool& sessions_;
  Observer& observer_;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  /// Empty while stopped.
  std::optional<PlanConfig> config_;
  bool is_settled_ = true;
  Plans plans_;
  std::thread::id worker_;

  // Only the thread uses these while it runs.
  Models loaded_;
  /// The last that were planned with success, or else the config at the start.
  Models accepted_;
  std::thread thread_;
};

}  // namespace sinew
