#pragma once

#include <deque>
#include <map>
#include <mutex>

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
  const char* next_warning();

 private:
  /// A skeleton's names and bones, as the C API has them.
  struct Layout {
    explicit Layout(const sinew::Skeleton& skeleton);

    std::vector<const char*> joint_names;
    std::vector<SinewBone> bones;
  };

  void on_error(const std::exception& error) override;
  void on_warning(const sinew::Error& warning) override;
  const Layout& layout_of(const std::shared_ptr<const sinew::Skeleton>& skeleton);
  sinew::FrameGeometry geometry_of(sinew::Size size) const;

  const std::shared_ptr<sinew::engine::Device> device_;
  const SinewTrackerOptions options_;
  sinew::StreamFormat format_;
  /// Errors and warnings that have not been read. The planner's thread adds to them too.
  std::mutex messages_mutex_;
  std::deque<std::string> messages_;
  std::string last_warning_;
  sinew::Cascade cascade_;
  std::optional<sinew::gpu::TensorTarget> target_;

  /// What `view_` points to.
  std::shared_ptr<const sinew::PoseSet> set_;
  std::map<std::shared_ptr<const sinew::Skeleton>, Layout> layouts_;
  std::vector<SinewPart> parts_;
  std::vector<SinewPerson> people_;
  std::vector<SinewMask> masks_;
  SinewPeople view_{};
};
