#include "tests/gst-plugins/memory/rig.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <atomic>
#include <cstring>

namespace sinew::test {
namespace {

/// With no element of ours, vulkancolorconvert raises the first two, vulkanupload the next two when it stops
/// without waiting for its last copy, and vulkansink the last.
constexpr std::array kUpstreamMessages{"VUID-VkAttachmentDescription-format-06699",
                                       "vkCmdDrawIndexed: Hazard READ_AFTER_WRITE",
                                       "VUID-vkDestroyBuffer-buffer-00922", "VUID-vkDestroyImage-image-01000",
                                       "vkCmdBlitImage: Hazard WRITE_AFTER_WRITE"};

/// Whether the Vulkan call that is being reported came from our back end.
bool is_our_call() {
  std::array<void*, 64> stack{};
  return std::any_of(stack.begin(), stack.begin() + backtrace(stack.data(), stack.size()),
                     is_vulkan_back_end);
}

std::atomic<int> upstream_count = 0;

void on_debug_line(GstDebugCategory* category, GstDebugLevel, const char*, const char*, int, GObject*,
                   GstDebugMessage* message, void*) {
  const char* text = gst_debug_message_get(message);
  if (std::strcmp(gst_debug_category_get_name(category), "vulkandebug") != 0 ||
      !std::strstr(text, "Validation "))
    return;
  if (!is_our_call() &&
      std::ranges::any_of(kUpstreamMessages, [&](const char* known) { return std::strstr(text, known); })) {
    ++upstream_count;
  } else {
    ADD_FAILURE() << text;
  }
}

void switch_on_validation() {
  g_setenv("SINEW_VULKAN_VALIDATION", "1", true);
  const auto fail_test = [](const char*, GLogLevelFlags, const char* message, void*) {
    ADD_FAILURE() << message;
  };
  g_log_set_handler("Sinew-Vulkan", G_LOG_LEVEL_WARNING, fail_test, nullptr);

  // GStreamer repeats each of the layers' errors as a critical.
  const auto ignore_repeats = [](const char*, GLogLevelFlags, const char* message, void*) {
    if (!std::strstr(message, "Validation ")) ADD_FAILURE() << message;
  };
  g_log_set_handler("GStreamer-Vulkan", static_cast<GLogLevelFlags>(G_LOG_LEVEL_CRITICAL | G_LOG_FLAG_FATAL),
                    ignore_repeats, nullptr);
  g_test_log_set_fatal_handler([](const char* domain, GLogLevelFlags, const char*,
                                  void*) -> gboolean { return g_strcmp0(domain, "GStreamer-Vulkan") != 0; },
                               nullptr);

  g_setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", true);
  g_setenv("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT", true);
  gst_debug_set_active(true);
  gst_debug_set_threshold_for_name("vulkandebug", GST_LEVEL_WARNING);
  if (!g_getenv("GST_DEBUG")) gst_debug_remove_log_function(gst_debug_log_default);
  gst_debug_add_log_function(on_debug_line, nullptr, nullptr);
}

}  // namespace

const std::vector<MemoryKind>& memory_kinds() {
  static const std::vector<MemoryKind> kinds{
      {"vulkan_image",
       "vulkan",
       "vulkanupload ! video/x-raw(memory:VulkanImage) ! ",
       "vulkandownload ! ",
       {"RGBA", "BGRA", "NV12"}},
      {"vulkan_mapped", "vulkan", "", "", {"RGBA", "I420", "YUY2"}},
      {"opencl_mapped", "opencl", "", "", {"RGBA", "I420", "YUY2"}},
  };
  return kinds;
}

bool is_vulkan_back_end(const void* code) {
  Dl_info info{};
  return dladdr(code, &info) && std::strstr(info.dli_fname, "sinew-vulkan.so");
}

ValidatedTest::ValidatedTest() {
  static std::once_flag once;
  std::call_once(once, switch_on_validation);
}

int ValidatedTest::upstream_messages() { return upstream_count; }

void keep_uploaded_frames(const Pipeline& pipeline, std::vector<gst::Buffer>& kept) {
  const auto keep = [](GstPad*, GstPadProbeInfo* info, gpointer frames) {
    static_cast<std::vector<gst::Buffer>*>(frames)->emplace_back(
        gst_buffer_ref(GST_PAD_PROBE_INFO_BUFFER(info)));
    return GST_PAD_PROBE_OK;
  };
  for (const GList* child = GST_BIN_CHILDREN(pipeline.get()); child; child = child->next) {
    if (!g_str_has_prefix(GST_OBJECT_NAME(child->data), "vulkanupload")) continue;
    for (const GList* pad = GST_ELEMENT(child->data)->pads; pad; pad = pad->next)
      gst_pad_add_probe(GST_PAD(pad->data), GST_PAD_PROBE_TYPE_BUFFER, keep, &kept, nullptr);
  }
}

}  // namespace sinew::test
