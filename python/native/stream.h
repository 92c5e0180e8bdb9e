#pragma once

#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "backends/gpu/frames/tensor_target.h"
#include "core/stream/cascade.h"
#include "core/stream/frame_clock.h"
#include "python/native/people.h"

namespace sinew::python {

/// A Cascade that is fed from the host's memory, and throws its errors. It never touches Python, so any
/// thread may call it without the GIL.
class Stream final : public std::enable_shared_from_this<Stream>, private Observer {
 public:
  /// What came of loading the models.
  struct Facts {
    std::string model;
    DeviceInfo device;
    Skeletons skeletons;
  };

  Stream(SessionPool& sessions, Cascade::Settings settings, InputSettings input, Mode mode);
  ~Stream() override { cascade_.stop(); }

  const Cascade::Settings& settings() const { return settings_; }
  /// After the first `plan`.
  const Facts& facts() const { return facts_; }

  /// Whether the models have been planned for pictures like this one, which `submit` otherwise waits for.
  bool is_planned_for(const FrameGeometry& geometry) const;
  void plan(const FrameGeometry& geometry);

  /// A frame without a time is a photo.
  Result submit(const Image& image, const FrameGeometry& geometry, std::optional<Time> time,
                bool starts_afresh);
  Result people_at(Time time);
  std::vector<std::string> take_warnings();

 private:
  void on_error(const std::exception& error) override;
  void on_warning(const Error& warning) override;
  void on_choice(const std::string& entry) override;

  StreamFormat format_of(const FrameGeometry& geometry) const;
  void settle(const FrameGeometry& geometry);
  Tensor convert(const Image& image, const Conversion& conversion);

  const Cascade::Settings settings_;
  const InputSettings input_;
  const Mode mode_;
  Facts facts_;

  /// Held for a whole frame, and guards the targets.
  std::mutex submitting_;
  std::map<const void*, std::unique_ptr<gpu::TensorTarget>> targets_;

  /// Guards the next six, and is never held for long.
  mutable std::mutex mutex_;
  std::optional<StreamFormat> planned_;
  std::exception_ptr error_;
  std::vector<std::string> warnings_;
  std::string choice_;
  FrameClock clock_;
  std::optional<Time> newest_time_;

  Cascade cascade_;
};

}  // namespace sinew::python
