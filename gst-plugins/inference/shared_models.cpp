#include "gst-plugins/inference/shared_models.h"

#include <sys/stat.h>

#include <mutex>

#include "backends/registry.h"
#include "core/model/load.h"

namespace sinew::gst {
namespace {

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

std::string version_of(const std::string& path) {
  struct stat status {};
  // A model inside a bundle changes with the bundle.
  if (stat(path.c_str(), &status) != 0) stat(path.substr(0, path.rfind('/')).c_str(), &status);
  return concat(path, ":", status.st_ino, ":", status.st_size, ":", status.st_mtim.tv_sec, ".",
                status.st_mtim.tv_nsec);
}

}  // namespace

std::shared_ptr<const Graph> shared_model(const std::string& path) {
  static SharedObjects<const Graph> models;
  return models.find_or_make(version_of(path), [&] { return load_model(path); });
}

std::shared_ptr<Session> shared_session(const std::shared_ptr<const Graph>& model,
                                        const BackendOptions& options, const PlanRequest& request) {
  static SharedObjects<Session> sessions;
  const std::string key = concat(model.get(), " ", options.name, " ", options.threads, " ",
                                 static_cast<int>(options.precision), " ", options.shared_device.get());
  return sessions.find_or_make(
      key, [&] { return std::make_shared<Session>(model, choose_backend(options, *model, request)); });
}

}  // namespace sinew::gst
