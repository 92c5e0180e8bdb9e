// A Vulkan render loop that tracks the people in what it shows, on its own device and queue. It has no
// window, so it runs as fast as it can, and ends by saying how steady its frames were.
//
//   c++ -std=c++20 render_loop.cpp -o render-loop $(pkg-config --cflags --libs sinew-engine-1.0 vulkan)

#include <sinew/engine-vulkan.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <memory>
#include <vector>

#include "renderer.h"

namespace {

using Clock = std::chrono::steady_clock;

constexpr VkFormat kFormat = VK_FORMAT_R8G8B8A8_UNORM;
constexpr int64_t kVideoFrameNs = 1'000'000'000 / 30;

struct Arguments {
  const char* model;
  const char* video;
  VkExtent2D size;
  uint64_t results;
  uint32_t slice_budget_us;
};

template <typename Result>
Result checked(Result result) {
  if (!result) throw std::runtime_error(sinew_last_error());
  return result;
}

/// The first device, with one queue that computes.
SinewVulkanDevice open_vulkan() {
  SinewVulkanDevice vulkan{};
  const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
  check(vkCreateInstance(&instance, nullptr, &vulkan.instance));
  uint32_t count = 1;
  check(vkEnumeratePhysicalDevices(vulkan.instance, &count, &vulkan.physical_device));
  if (count == 0) throw std::runtime_error("Vulkan has no device");

  vkGetPhysicalDeviceQueueFamilyProperties(vulkan.physical_device, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(vulkan.physical_device, &count, families.data());
  while (!(families.at(vulkan.queue_family).queueFlags & VK_QUEUE_COMPUTE_BIT)) ++vulkan.queue_family;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, vulkan.queue_family, 1, &priority};
  const VkDeviceCreateInfo device{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue};
  check(vkCreateDevice(vulkan.physical_device, &device, nullptr, &vulkan.device));
  vkGetDeviceQueue(vulkan.device, vulkan.queue_family, 0, &vulkan.queue);
  return vulkan;
}

/// Plays a file of raw frames at 30 a second, round and round.
class Video {
 public:
  Video(const std::string& path, size_t frame_bytes)
      : file_(path, std::ios::binary | std::ios::ate),
        frame_(frame_bytes),
        count_(file_.tellg() / std::ssize(frame_)) {
    if (count_ < 1) throw std::runtime_error(path + " does not hold one RGBA frame of that size");
  }

  const char* frame_at(int64_t time_ns) {
    file_.seekg(time_ns / kVideoFrameNs % count_ * std::ssize(frame_));
    file_.read(frame_.data(), std::ssize(frame_));
    return frame_.data();
  }

 private:
  std::ifstream file_;
  std::vector<char> frame_;
  int64_t count_;
};

void print(const SinewPeople& seen) {
  for (size_t index = 0; index < seen.count; ++index) {
    const SinewPerson& person = seen.people[index];
    std::printf("person %d: %s at %.0f, %.0f\n", person.id, seen.joint_names[0], person.joints[0].x,
                person.joints[0].y);
  }
}

/// Gives the length of each frame, in milliseconds.
std::vector<double> run(const SinewVulkanDevice& vulkan, const Arguments& arguments) {
  const auto [width, height] = arguments.size;
  const SinewDeviceOptions options{.slice_budget_us = arguments.slice_budget_us};
  const std::unique_ptr<SinewDevice, decltype(&sinew_device_free)> device(
      checked(sinew_device_from_vulkan(&vulkan, &options)), sinew_device_free);
  // Patient enough for a software driver.
  const SinewTrackerOptions tracking{.max_age_ms = 30'000};
  const std::unique_ptr<SinewTracker, decltype(&sinew_tracker_free)> tracker(
      checked(sinew_tracker_open(device.get(), arguments.model, width, height, &tracking)),
      sinew_tracker_free);

  Renderer renderer(vulkan.physical_device, vulkan.device, vulkan.queue_family, arguments.size, kFormat);
  Video video(arguments.video, renderer.frame_bytes());
  const SinewVulkanImage image{renderer.image(), kFormat, width, height, Renderer::kLayout};

  std::vector<double> intervals;
  const Clock::time_point start = Clock::now();
  for (uint64_t results = 0; results < arguments.results;) {
    const Clock::time_point now = Clock::now();
    const int64_t time_ns = std::chrono::nanoseconds(now - start).count();
    renderer.submit_frame(video.frame_at(time_ns));

    // Neither call waits. The poll puts at most one slice of the model on the queue, behind this frame.
    checked(sinew_tracker_submit_vulkan(tracker.get(), &image, time_ns));
    const SinewPeople* seen = checked(sinew_tracker_poll(tracker.get(), time_ns));
    if (seen->results > results) print(*seen);
    results = seen->results;

    renderer.wait_for_frame();
    intervals.push_back(std::chrono::duration<double, std::milli>(Clock::now() - now).count());
  }
  return intervals;
}

uint32_t number(const char* text) {
  char* end = nullptr;
  const unsigned long value = std::strtoul(text, &end, 10);
  if (end == text || *end || value > UINT32_MAX)
    throw std::runtime_error(std::string(text) + " is not a whole number");
  return value;
}

}  // namespace

int main(int count, char** words) try {
  if (count < 5 || count > 7) {
    std::fputs("usage: render-loop MODEL FRAMES.rgba WIDTH HEIGHT [RESULTS [SLICE_BUDGET_US]]\n", stderr);
    return 2;
  }
  const Arguments arguments{words[1],
                            words[2],
                            {number(words[3]), number(words[4])},
                            count > 5 ? std::max(number(words[5]), 1u) : 100,
                            count > 6 ? number(words[6]) : 4000};
  const SinewVulkanDevice vulkan = open_vulkan();
  std::vector<double> intervals = run(vulkan, arguments);
  vkDestroyDevice(vulkan.device, nullptr);
  vkDestroyInstance(vulkan.instance, nullptr);

  std::sort(intervals.begin(), intervals.end());
  std::printf("{\"frames\": %zu, \"median_ms\": %.3f, \"p99_ms\": %.3f, \"longest_ms\": %.3f}\n",
              intervals.size(), intervals[intervals.size() / 2], intervals[intervals.size() * 99 / 100],
              intervals.back());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "render-loop: %s\n", error.what());
  return 1;
}
