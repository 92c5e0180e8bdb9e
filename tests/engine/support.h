#pragma once

#include <sinew/engine.h>

#include <thread>

#include "tests/support/graph_builder.h"
#include "tests/support/markers.h"
#include "tests/support/onnx_writer.h"

#define EXPECT_REFUSED(call, text)                             \
  do {                                                         \
    EXPECT_FALSE(call);                                        \
    EXPECT_THAT(sinew_last_error(), testing::HasSubstr(text)); \
  } while (false)

namespace sinew::test {

template <typename Result>
Result checked(Result result) {
  if (!result) fail(sinew_last_error());
  return result;
}

inline auto own(SinewDevice* made) { return std::shared_ptr<SinewDevice>(checked(made), sinew_device_free); }
inline auto own(SinewTracker* made) {
  return std::shared_ptr<SinewTracker>(checked(made), sinew_tracker_free);
}
inline auto own(SinewPlan* made) { return std::shared_ptr<SinewPlan>(checked(made), sinew_plan_free); }
inline auto own(SinewBuffer* made) { return std::shared_ptr<SinewBuffer>(checked(made), sinew_buffer_free); }
inline auto own(SinewCommands* made) {
  return std::shared_ptr<SinewCommands>(checked(made), sinew_commands_free);
}

inline auto cpu_device() {
  const SinewDeviceOptions options{.threads = 1};
  return own(sinew_device_open("cpu", &options));
}

/// From `x`: `y` is 2 relu(x) + 1, `positive` has a length that depends on data, and `sums` needs the CPU.
inline std::string write_small_model(const ScratchFolder& folder, int64_t length = 5) {
  GraphBuilder net;
  const ValueId x = net.input("x", {length});
  const ValueId kept = net.name(net.node("Relu", {x}), "kept");
  net.output(net.node("Add", {net.node("Mul", {kept, net.scalar(2)}), net.scalar(1)}), "y");
  net.name(net.node("Gather", {x, net.node("Reshape", {net.node("NonZero", {kept}), net.ints({-1})})}),
           "positive");
  net.name(net.node("CumSum", {kept, net.constant(Tensor::of<int64_t>({}, {0}))}), "sums");
  write_onnx(folder / "small.onnx", net.graph());
  return folder / "small.onnx";
}

inline auto open_plan(SinewDevice* device, const std::string& model, const char* output) {
  const SinewPlanOptions options{1, &output};
  return own(sinew_plan_open(device, model.c_str(), &options));
}

inline std::vector<float> result_of(const SinewPlan* plan) {
  const SinewPort* port = sinew_plan_output(plan, 0);
  const auto* numbers = static_cast<const float*>(port->data);
  return numbers ? std::vector(numbers, numbers + port->bytes / sizeof(float)) : std::vector<float>();
}

inline constexpr Size kFrame{160, 120};
inline constexpr int64_t kFrameNs = 33'000'000;

/// RGBA.
inline std::vector<uint8_t> marker_pixels(const Markers& markers = usual_markers(kFrame)) {
  // This starts GStreamer.
  const Pipeline pipeline("fakesrc ! fakesink");
  std::vector<uint8_t> pixels(size_t{4} * kFrame.width * kFrame.height);
  gst_buffer_extract(marker_frame(kFrame, markers).get(), 0, pixels.data(), pixels.size());
  return pixels;
}

/// Offers a frame at each step of a clock, and polls, until there have been `count` more results.
inline const SinewPeople& track(SinewTracker* tracker, int64_t& time_ns, uint64_t count,
                                const std::function<SinewStatus(int64_t)>& offer) {
  const SinewPeople* seen = checked(sinew_tracker_poll(tracker, time_ns));
  for (const uint64_t goal = seen->results + count; seen->results < goal;) {
    // The clock waits for the model, so that a busy machine does not age the results.
    if (checked(offer(time_ns)) == SINEW_OK) time_ns += kFrameNs;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
    seen = checked(sinew_tracker_poll(tracker, time_ns));
  }
  return *seen;
}

inline void expect_markers(const SinewPeople& seen, const Markers& markers = usual_markers(kFrame)) {
  ASSERT_EQ(seen.count, 1u);
  ASSERT_EQ(seen.joint_count, markers.size());
  for (size_t joint = 0; joint < markers.size(); ++joint) {
    EXPECT_NEAR(seen.people[0].joints[joint].x, markers[joint].x, 2) << seen.joint_names[joint];
    EXPECT_NEAR(seen.people[0].joints[joint].y, markers[joint].y, 2) << seen.joint_names[joint];
  }
}

}  // namespace sinew::test
