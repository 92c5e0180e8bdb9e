// Finds Vulkan devices and opens one of Sinew's own.

#include <glib.h>

#include "backends/vulkan/connection.h"
#include "backends/vulkan/matrices.h"

namespace sinew::vulkan {
namespace {

constexpr std::array kDmabufExtensions{VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
                                       VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME};

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

void check(VkResult result, std::string_view doing) {
  if (result < VK_SUCCESS) fail(ErrorKind::Device, "cannot ", doing, ": ", describe(result));
}

VKAPI_ATTR VkBool32 VKAPI_CALL report(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                                      const VkDebugUtilsMessengerCallbackDataEXT* data, void*) {
  g_log("Sinew-Vulkan", G_LOG_LEVEL_WARNING, "%s", data->pMessage);
  return VK_FALSE;
}

class Instance {
 public:
  Instance() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .pEngineName = "Sinew",
                                        .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                              .pApplicationInfo = &application};
    const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    const auto synchronisation = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                           .enabledValidationFeatureCount = 1,
                                           .pEnabledValidationFeatures = &synchronisation};
    const bool validate = g_strcmp0(g_getenv("SINEW_VULKAN_VALIDATION"), "1") == 0;
    if (validate) {
      info.pNext = &features;
      info.enabledLayerCount = 1;
      info.ppEnabledLayerNames = &kValidationLayer;
      info.enabledExtensionCount = extensions.size();
      info.ppEnabledExtensionNames = extensions.data();
    }
    check(vkCreateInstance(&info, nullptr, &handle_), "start Vulkan");
    if (validate) listen();
  }

  Instance(const Instance&) = delete;

  ~Instance() {
    if (messenger_) {
      function<PFN_vkDestroyDebugUtilsMessengerEXT>("vkDestroyDebugUtilsMessengerEXT")(handle_, messenger_,
                                                                                       nullptr);
    }
    vkDestroyInstance(handle_, nullptr);
  }

  VkInstance handle() const { return handle_; }

  /// False under validation layers that are older than that version, and so would report all use of what it
  /// added.
  bool understands(uint32_t version) const {
    return !messenger_ ||
           std::ranges::any_of(
               enumerate<VkLayerProperties>(vkEnumerateInstanceLayerProperties), [&](const auto& layer) {
                 return std::string_view(layer.layerName) == kValidationLayer && layer.specVersion >= version;
               });
  }

  std::vector<VkPhysicalDevice> devices() const {
    auto devices = enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, handle_);
    if (devices.empty()) fail(ErrorKind::Device, "Vulkan has no device");
    return devices;
  }

 private:
  template <typename Function>
  Function function(const char* name) const {
    return reinterpret_cast<Function>(vkGetInstanceProcAddr(handle_, name));
  }

  void listen() {
    const VkDebugUtilsMessengerCreateInfoEXT info{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = report};
    function<PFN_vkCreateDebugUtilsMessengerEXT>("vkCreateDebugUtilsMessengerEXT")(handle_, &info, nullptr,
                                                                                   &messenger_);
  }

  VkInstance handle_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
};

/// The optional extensions that Sinew uses all build on Vulkan 1.1.
bool has_extension(VkPhysicalDevice device, std::string_view name) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(device, &properties);
  return properties.apiVersion >= VK_API_VERSION_1_1 &&
         std::ranges::any_of(
             enumerate<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, device, nullptr),
             [&](const auto& extension) { return name == extension.extensionName; });
}

VkPhysicalDeviceShaderFloat16Int8Features float16_features(VkPhysicalDevice device) {
  VkPhysicalDeviceShaderFloat16Int8Features float16{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceFeatures2 features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &float16};
  if (has_extension(device, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME))
    vkGetPhysicalDeviceFeatures2(device, &features);
  float16.shaderInt8 = VK_FALSE;
  return float16;
}

bool has_matrices(const Instance& instance, VkPhysicalDevice device) {
  if (!instance.understands(kFirstVersionWithMatrices) ||
      !std::ranges::all_of(kMatrixExtensions,
                           [&](const char* name) { return has_extension(device, name); })) {
    return false;
  }
  MatrixFeatures matrices;
  VkPhysicalDeviceFeatures2 features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = matrices.chain()};
  vkGetPhysicalDeviceFeatures2(device, &features);
  return matrices.are_present() && matrix_unit_of(instance.handle(), device);
}

/// The first family that computes. It usually draws too, which the overlay needs.
uint32_t compute_family(VkPhysicalDevice device) {
  const auto families = enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, device);
  const auto found = std::ranges::find_if(
      families, [](const auto& family) { return family.queueFlags & VK_QUEUE_COMPUTE_BIT; });
  if (found == families.end())
    fail(ErrorKind::Device, traits_of(device, false).name, " cannot run compute shaders");
  return found - families.begin();
}

SharedDevice open_own(std::shared_ptr<Instance> instance, VkPhysicalDevice physical) {
  auto float16 = float16_features(physical);
  SharedDevice own;
  own.instance = instance->handle();
  own.physical_device = physical;
  own.queue_family = compute_family(physical);
  own.shader_float16 = float16.shaderFloat16;
  own.cooperative_matrices = own.shader_float16 && has_matrices(*instance, physical);
  own.dmabuf_import =
      std::ranges::all_of(kDmabufExtensions, [&](const char* name) { return has_extension(physical, name); });
  own.foreign_queue_family = has_extension(physical, VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME);

  std::vector<const char*> extensions;
  if (own.dmabuf_import) extensions.assign(kDmabufExtensions.begin(), kDmabufExtensions.end());
  if (own.foreign_queue_family) extensions.push_back(VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME);
  if (own.shader_float16) extensions.push_back(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME);
  MatrixFeatures matrices;
  if (own.cooperative_matrices) {
    extensions.insert(extensions.end(), kMatrixExtensions.begin(), kMatrixExtensions.end());
    float16.pNext = matrices.chain();
  }
  // The display's work goes first, where the driver can arrange it.
  const VkDeviceQueueGlobalPriorityCreateInfoEXT low{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_GLOBAL_PRIORITY_CREATE_INFO_EXT,
      .globalPriority = VK_QUEUE_GLOBAL_PRIORITY_LOW_EXT};
  const bool has_priority = has_extension(physical, VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME);
  if (has_priority) extensions.push_back(VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME);

  const float priority = 0;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .pNext = has_priority ? &low : nullptr,
                                      .queueFamilyIndex = own.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = own.shader_float16 ? &float16 : nullptr,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  check(vkCreateDevice(physical, &info, nullptr, &own.device), "open " + traits_of(physical, false).name);
  own.owner = std::shared_ptr<VkDevice_T>(
      own.device, [instance = std::move(instance)](VkDevice device) { vkDestroyDevice(device, nullptr); });
  vkGetDeviceQueue(own.device, own.queue_family, 0, &own.queue);
  return own;
}

class Driver final : public gpu::Driver {
 public:
  std::vector<gpu::Traits> devices() override {
    const Instance instance;
    std::vector<gpu::Traits> traits;
    for (const VkPhysicalDevice device : instance.devices()) {
      traits.push_back(traits_of(device, float16_features(device).shaderFloat16));
    }
    return traits;
  }

  std::shared_ptr<gpu::Device> open(size_t index) override {
    const auto instance = std::make_shared<Instance>();
    const auto devices = instance->devices();
    if (index >= devices.size()) fail(ErrorKind::Device, "Vulkan has no device ", index);
    return make_device(open_own(instance, devices[index]));
  }

  std::shared_ptr<gpu::Device> adopt(const std::shared_ptr<sinew::SharedDevice>& shared) override {
    const auto* handles = dynamic_cast<const SharedDevice*>(shared.get());
    return handles ? make_device(*handles) : nullptr;
  }
};

}  // namespace
}  // namespace sinew::vulkan

sinew::gpu::Driver* sinew_gpu_driver() {
  static sinew::vulkan::Driver driver;
  return &driver;
}
