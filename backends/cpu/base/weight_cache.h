#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace sinew::cpu {

/// Weights in the form that a kernel wants, kept for as long as some executable uses them.
class WeightCache {
 public:
  /// The key must name everything that `make` depends on, its type included.
  template <typename Make>
  auto share(const std::string& key, Make make) {
    using Packed = const typename decltype(make())::element_type;
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const void> packed = entries_[key].lock();
    if (!packed) entries_[key] = packed = make();
    return std::static_pointer_cast<Packed>(packed);
  }

  void forget_unused() {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const void>> entries_;
};

}  // namespace sinew::cpu
