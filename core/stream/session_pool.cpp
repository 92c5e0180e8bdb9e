#include "core/stream/session_pool.h"

#include <sys/stat.h>

#include "core/model/load.h"

namespace sinew {
namespace {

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

std::shared_ptr<Session> SessionPool::open(const std::shared_ptr<const Graph>& model,
                                           const BackendOptions& options, const PlanRequest& request) {
  const std::string key =
      concat(model.get(), " ", options.name, " ", options.threads, " ", static_cast<int>(options.precision),
             " ", options.shared_device.get(), " ", options.provider);
  return sessions_.find_or_make(key, [&] {
    return std::make_shared<Session>(
        model, failing_as(ErrorKind::Device, [&] { return open_device(options, *model, request); }));
  });
}

}  // namespace sinew
