// The application here is the tests' own GPU device, whose checks see all that the library does on it.

#include <sinew/engine-cuda.h>
#include <sinew/engine-opencl.h>
#include <sinew/engine-vulkan.h>

#include "backends/cuda/cuda.h"
#include "backends/opencl/opencl.h"
#include "backends/vulkan/vulkan.h"
#include "core/base/file.h"
#include "pipelines/render-loop/renderer.h"
#include "tests/backends/gpu/devices.h"
#include "tests/engine/support.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Api {
  const char* name;
  SinewDevice* (*share)(gpu::Device&, const SinewDeviceOptions*);
  SinewBuffer* (*wrap)(SinewDevice*, gpu::Device&, const gpu::Buffer&);
  bool (*add)(SinewCommands*, void* target);
};

void PrintTo(const Api& api, std::ostream* out) { *out << api.name; }

const Api kVulkan{"vulkan",
                  [](gpu::Device& device, const SinewDeviceOptions* options) {
                    const auto& ours = static_cast<vulkan::Device&>(device).handles();
                    const SinewVulkanDevice handles{ours.instance, ours.physical_device, ours.device,
                                                    ours.queue, ours.queue_family};
                    return sinew_device_from_vulkan(&handles, options);
                  },
                  [](SinewDevice* shared, gpu::Device& device, const gpu::Buffer& buffer) {
                    return sinew_buffer_from_vulkan(
                        shared, static_cast<vulkan::Device&>(device).handle_of(buffer), 0, buffer.size());
                  },
                  [](SinewCommands* commands, void* target) {
                    return sinew_commands_add_to_vulkan(commands, static_cast<VkCommandBuffer>(target));
                  }};

const Api kOpenCl{
    "opencl",
    [](gpu::Device& device, const SinewDeviceOptions* options) {
      return sinew_device_from_opencl(static_cast<opencl::Device&>(device).queue(gpu::Lane::Frames), options);
    },
    [](SinewDevice* shared, gpu::Device& device, const gpu::Buffer& buffer) {
      return sinew_buffer_from_opencl(shared, static_cast<opencl::Device&>(device).handle_of(buffer));
    },
    [](SinewCommands* commands, void* target) {
      return sinew_commands_add_to_opencl(commands, static_cast<cl_command_queue>(target));
    }};

const Api kCuda{"cuda",
                [](gpu::Device& device, const SinewDeviceOptions* options) {
                  const auto& ours = static_cast<cuda::Device&>(device);
                  return sinew_device_from_cuda(ours.context(), ours.stream(gpu::Lane::Frames), options);
                },
                [](SinewDevice* shared, gpu::Device& device, const gpu::Buffer& buffer) {
                  return sinew_buffer_from_cuda(shared, static_cast<cuda::Device&>(device).address_of(buffer),
                                                buffer.size());
                },
                [](SinewCommands* commands, void* target) {
                  return sinew_commands_add_to_cuda(commands, static_cast<CUstream_st*>(target));
                }};

class OwnDevice : public ::testing::TestWithParam<Api> {
 protected:
  std::shared_ptr<SinewBuffer> wrap(const Tensor& tensor) const {
    return own(GetParam().wrap(device.get(), *application->device(), *gpu::device_storage(tensor)->buffer));
  }

  std::vector<float> read(const Tensor& tensor) const {
    const Tensor copy = application->download(tensor);
    return {copy.data<float>(), copy.data<float>() + copy.count()};
  }

  ScratchFolder folder;
  std::string model = write_small_model(folder);
  std::shared_ptr<gpu::Backend> application = gpu::make_backend(gpu_device(GetParam().name), {});
  Tensor x = application->upload(Tensor::of<float>({5}, {3, -1, 0, 7, -2}));
  Tensor y = application->upload(Tensor(x.type()));
  SinewDeviceOptions options{.slice_budget_us = 1, .precision = SINEW_PRECISION_FP32};
  std::shared_ptr<SinewDevice> device = own(GetParam().share(*application->device(), &options));
  std::shared_ptr<SinewBuffer> input = wrap(x);
  std::shared_ptr<SinewBuffer> output = wrap(y);
  std::array<SinewBuffer*, 1> inputs{input.get()};
  std::array<SinewBuffer*, 1> outputs{output.get()};
};

TEST_P(OwnDevice, RunsRecordedCommandsAmongTheApplicationsOwn) {
  const auto commands =
      own(sinew_plan_record(open_plan(device.get(), model, "y").get(), inputs.data(), outputs.data()));
  const gpu::NativeCommand infer = [&](void* target) { checked(GetParam().add(commands.get(), target)); };
  const gpu::Copy feed_back{{gpu::device_storage(y)->buffer, 0, y.bytes()},
                            {gpu::device_storage(x)->buffer, 0, x.bytes()}};
  const auto list = application->device()->create_list(gpu::ListUse::Once);
  list->record(std::array<gpu::Command, 3>{infer, feed_back, infer});
  const auto fence = application->device()->create_fence();
  application->device()->submit({gpu::Lane::Frames, std::array{list.get()}, {}, fence.get()});
  fence->wait();
  EXPECT_THAT(read(y), ElementsAre(15, 3, 3, 31, 3));

  const Api& other = GetParam().name == kCuda.name ? kOpenCl : kCuda;
  EXPECT_REFUSED(other.add(commands.get(), nullptr), concat("sinew_device_from_", other.name));
}

TEST_P(OwnDevice, SubmitsAndPollsIntoItsBuffersOrToTheHost) {
  const auto plan = open_plan(device.get(), model, "y");
  EXPECT_EQ(sinew_plan_submit(plan.get(), inputs.data(), outputs.data()), SINEW_OK);
  wait_until([&] { return checked(sinew_plan_poll(plan.get())) != SINEW_BUSY; }, [] { return "no result"; });
  EXPECT_THAT(read(y), ElementsAre(7, 1, 1, 15, 1));
  EXPECT_THAT(result_of(plan.get()), ElementsAre());

  EXPECT_EQ(sinew_plan_submit(plan.get(), outputs.data(), nullptr), SINEW_OK);
  EXPECT_EQ(sinew_plan_wait(plan.get()), SINEW_OK);
  EXPECT_THAT(result_of(plan.get()), ElementsAre(15, 3, 3, 31, 3));
  EXPECT_EQ(sinew_plan_submit(plan.get(), inputs.data(), nullptr), SINEW_OK)
      << "and it is freed while it runs";
}

TEST_P(OwnDevice, RefusesToRecordWhatNeedsTheCpu) {
  const auto record = [&](const char* name) {
    return sinew_plan_record(open_plan(device.get(), model, name).get(), inputs.data(), outputs.data());
  };
  EXPECT_REFUSED(record("sums"), "leaves CumSum to the CPU");
  EXPECT_REFUSED(record("positive"), "depend on data");
  const std::array<float, 5> numbers{};
  const auto on_host = own(sinew_buffer_from_host(numbers.data(), sizeof numbers));
  inputs[0] = on_host.get();
  EXPECT_REFUSED(record("y"), "'x' must be on the device");
}

INSTANTIATE_TEST_SUITE_P(Engine, OwnDevice, ::testing::Values(kVulkan, kOpenCl, kCuda),
                         ::testing::PrintToStringParamName());

class OwnVulkan : public ::testing::Test {
 protected:
  std::shared_ptr<SinewTracker> open(uint32_t slice_budget_us) const {
    const SinewDeviceOptions options{slice_budget_us};
    const auto device = own(kVulkan.share(*application, &options));
    return own(sinew_tracker_open(device.get(), model.c_str(), kFrame.width, kFrame.height, nullptr));
  }

  ScratchFolder folder;
  std::string model = write_marker_model(folder);
  std::vector<uint8_t> pixels = marker_pixels();
  std::shared_ptr<gpu::Device> application = gpu_device("vulkan");
  int64_t time_ns = 0;
};

TEST_F(OwnVulkan, TracksPeopleInTheApplicationsImage) {
  const auto& handles = static_cast<vulkan::Device&>(*application).handles();
  for (const VkFormat format : {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_B8G8R8A8_SRGB}) {
    Renderer renderer(handles.physical_device, handles.device, handles.queue_family,
                      {kFrame.width, kFrame.height}, format);
    const auto tracker = open(0);
    SinewVulkanImage image{renderer.image(), format, kFrame.width, kFrame.height, Renderer::kLayout};
    expect_markers(track(tracker.get(), time_ns, 3, [&](int64_t now) {
      renderer.submit_frame(pixels.data());
      const SinewStatus status = sinew_tracker_submit_vulkan(tracker.get(), &image, now);
      renderer.wait_for_frame();
      return status;
    }));
    for (size_t red = 0; red < pixels.size(); red += 4) std::swap(pixels[red], pixels[red + 2]);

    image.layout = VK_IMAGE_LAYOUT_UNDEFINED;
    EXPECT_REFUSED(sinew_tracker_submit_vulkan(tracker.get(), &image, time_ns), "has no layout");
    image.format = VK_FORMAT_R8_UNORM;
    EXPECT_REFUSED(sinew_tracker_submit_vulkan(tracker.get(), &image, time_ns), "cannot be read");
  }
}

TEST_F(OwnVulkan, AdvancesByOneSliceAtEachPoll) {
  const auto tracker = open(1);
  const SinewPixels frame{SINEW_PIXELS_RGBA, kFrame.width, kFrame.height, {pixels.data()}};
  EXPECT_EQ(sinew_tracker_submit(tracker.get(), &frame, 0), SINEW_OK);
  // No step fits in a microsecond, and there are four: in, two convolutions and out.
  for (int poll = 0; poll < 4; ++poll) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    EXPECT_EQ(sinew_tracker_submit(tracker.get(), &frame, 0), SINEW_BUSY);
    if (poll < 3) checked(sinew_tracker_poll(tracker.get(), 0));
  }
  const auto offer_nothing = [](int64_t) { return SINEW_BUSY; };
  expect_markers(track(tracker.get(), time_ns, 1, offer_nothing));
}

TEST_F(OwnVulkan, TheExampleFindsTheMarkersUnderValidation) {
  write_file_atomically(folder / "frame.rgba", std::string(pixels.begin(), pixels.end()));
  const std::string out =
      output_of(concat("VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation '" SINEW_RENDER_LOOP "' '", model,
                       "' '", folder / "frame.rgba", "' 160 120 5"));
  EXPECT_THAT(out, ::testing::ContainsRegex("person [0-9]: red at (5[89]|60), 4[123]"));
  EXPECT_THAT(out, HasSubstr("p99_ms"));
  EXPECT_THAT(out, Not(HasSubstr("Validation")));
}

}  // namespace
}  // namespace sinew::test
