#pragma once

#include <mutex>

#include "core/runtime/session.h"

namespace sinew {

struct PlanConfig;
struct StagePlan;

/// Objects by key, for as long as someone uses them. Two callers with one key get one object, and callers
/// with different keys do not wait for each other.
template <typename T>
class SharedObjects {
 public:
  template <typename Make>
  std::shared_ptr<T> find_or_make(const std::string& key, Make make) {
    const std::shared_ptr<Slot> slot = slot_for(key);
    const std::lock_guard lock(slot->making);
    std::shared_ptr<T> object = slot->object.lock();
    if (!object) slot->object = object = make();
    return object;
  }

 private:
  struct Slot {
    std::mutex making;
    std::weak_ptr<T> object;
  };

  std::shared_ptr<Slot> slot_for(const std::string& key) {
    const std::lock_guard lock(mutex_);
    std::erase_if(slots_, [](const auto& entry) {
      if (entry.second.use_count() > 1) return false;
      const std::lock_guard idle(entry.second->making);
      return entry.second->object.expired();
    });
    std::shared_ptr<Slot>& slot = slots_[key];
    if (!slot) slot = std::make_shared<Slot>();
    return slot;
  }

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Slot>> slots_;
};

/// Loads a model file, or shares the copy that is in use. A file that has changed since is loaded anew.
std::shared_ptr<const Graph> shared_model(const std::string& path);

/// Where cascades run their models. Those that use one model with the same options share a session: one copy
/// of the weights, and one worker that serves them in turn. Any thread may call it, and a call may take long.
class SessionPool {
 public:
  virtual ~SessionPool() = default;

  /// `request` is what `backend=auto` compares the devices on.
  std::shared_ptr<Session> open(const std::shared_ptr<const Graph>& model, const BackendOptions& options,
                                const PlanRequest& request);
  /// Does ahead of time what would otherwise hold up the plan's first frames.
  virtual void warm_up(const StagePlan& plan, const PlanConfig& config) = 0;

 private:
  virtual std::shared_ptr<Backend> open_device(const BackendOptions& options, const Graph& model,
                                               const PlanRequest& request) = 0;

  SharedObjects<Session> sessions_;
};

}  // namespace sinew
