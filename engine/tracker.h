#pragma once

#include "backends/gpu/frames/tensor_target.h"
#include "core/stream/cascade.h"
#include "engine/device.h"

/// A Cascade, with its people laid out as the C API has them.
struct SinewTracker final : private sinew::Observer {
 public:
  SinewTracker(std::shared_ptr<sinew::engine::Device> device, const char* model, sinew::Size size,
               const SinewTrackerOptions& options);
  ~SinewTracker() override { cascade_.stop(); }

  const sinew::engine::Device& device() const { return *device_; }

  /// `read` is called for each stage that wants the frame.
  using Reader = std::function<sinew::Tensor(sinew::gpu::TensorTarget&, const sinew::Conversion&)>;
  SinewStatus submit(sinew::Size size, sinew::Time time, const Reader& read);
  const SinewPeople* poll(sinew::Time time);

 private:
  void on_error(const std::exception& error) override { problem_ = error.what(); }
  void on_warning(const sinew::Error& warning) override { problem_ = warning.what(); }
  sinew::FrameGeometry geometry_of(sinew::Size size) const;

  const std::shared_ptr<sinew::engine::Device> device_;
  const SinewTrackerOptions options_;
  sinew::StreamFormat format_;
  /// Why the models could not be planned.
  std::string problem_;
  sinew::Cascade cascade_;
  std::optional<sinew::gpu::TensorTarget> target_;

  /// What `view_` points to.
  std::shared_ptr<const sinew::PoseSet> set_;
  std::vector<const char*> joint_names_;
  std::vector<SinewBone> bones_;
  std::vector<SinewPerson> people_;
  std::vector<SinewMask> masks_;
  SinewPeople view_{};
};
