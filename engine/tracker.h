#pragma once

#include "backends/gpu/frames/frame_kernels.h"
#include "core/runtime/tensor_pool.h"
#include "engine/stage.h"

struct SinewTracker {
 public:
  SinewTracker(std::shared_ptr<sinew::engine::Device> device, const std::string& model, sinew::Size size,
               const SinewTrackerOptions& options);

  const sinew::engine::Device& device() const { return *device_; }

  SinewStatus submit(const sinew::Image& image, sinew::Time time);
  /// `lend` is called for each stage that wants the frame, just before it is read.
  using Lender = std::function<std::pair<sinew::gpu::DeviceImage, sinew::gpu::Handover>()>;
  SinewStatus submit(sinew::Size size, const Lender& lend, sinew::Time time);
  const SinewPeople* poll(sinew::Time time);

 private:
  sinew::FrameGeometry geometry_of(sinew::Size size) const;
  SinewStatus offer(const sinew::FrameStamp& frame, const sinew::engine::FrameReader& read);
  void collect();
  void publish(const sinew::PoseSet& set);

  const std::shared_ptr<sinew::engine::Device> device_;
  const SinewTrackerOptions options_;
  const sinew::ParserOptions parser_options_;
  /// The last that was offered.
  sinew::FrameStamp frame_;
  sinew::Converter converter_;
  sinew::TensorPool host_tensors_;
  sinew::TensorPool device_tensors_;
  std::optional<sinew::gpu::FrameKernels> kernels_;
  std::optional<sinew::engine::Stage> detector_;
  std::optional<sinew::engine::Stage> poses_;

  /// What `view_` points to.
  std::vector<const char*> joint_names_;
  std::vector<SinewBone> bones_;
  std::vector<SinewPerson> people_;
  std::vector<SinewJoint> joints_;
  std::vector<float> world_;
  SinewPeople view_{};
};
