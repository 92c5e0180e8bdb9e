// For `bench/run kernels`: has a Vulkan driver compile kernels, and prints what it says of them.
//
//   pipeline-report                       the device's limits, as default-kernels takes them
//   pipeline-report FILE BINDINGS...      for each SPIR-V file, a line "## FILE", its statistics and its
//   assembly
//
// It needs only the loader, so that it is quick to build for another architecture.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <vulkan/vulkan.h>

#define MOST 64
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define CALL(function, ...) ((PFN_##function)vkGetDeviceProcAddr(device, #function))(device, __VA_ARGS__)

#ifdef __aarch64__
/// Takes the place of libdrm's. Mesa's stand-in for a Raspberry Pi's kernel driver is an old one's, which
/// Mesa's Vulkan driver refuses. With V3D_POSE_AS_PI5 set, this gives the answers of a Raspberry Pi 5.
int drmIoctl(int fd, unsigned long request, void* argument) {
  enum { CORE_IDENT0 = 4, CORE_IDENT1 = 5, FIRST_FEATURE = 7, LAST_FEATURE = 12 };
  struct Query {
    uint32_t parameter, padding;
    uint64_t value;
  }* query = argument;
  if (request != _IOWR('d', 0x44, struct Query) || !getenv("V3D_POSE_AS_PI5"))
    return ioctl(fd, request, argument);
  if (query->parameter >= FIRST_FEATURE && query->parameter <= LAST_FEATURE) {
    query->value = 1;
    return 0;
  }
  const int result = ioctl(fd, request, argument);
  // Version 7.1.
  if (query->parameter == CORE_IDENT0) query->value = (query->value & 0xffffff) | 7 << 24;
  if (query->parameter == CORE_IDENT1) query->value = (query->value & ~0xfu) | 1;
  return result;
}
#endif

static void check(VkResult result, const char* doing) {
  if (result >= VK_SUCCESS) return;
  printf("cannot %s: Vulkan error %d\n", doing, result);
  exit(1);
}

static VkPhysicalDevice first_device(void) {
  const VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application};
  VkInstance instance;
  check(vkCreateInstance(&info, NULL, &instance), "start Vulkan");
  uint32_t count = 1;
  VkPhysicalDevice physical;
  check(vkEnumeratePhysicalDevices(instance, &count, &physical), "find a device");
  check(count == 1 ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED, "find a device");
  return physical;
}

static VkBool32 has_extension(VkPhysicalDevice physical, const char* name) {
  static VkExtensionProperties extensions[512];
  uint32_t count = 512;
  vkEnumerateDeviceExtensionProperties(physical, NULL, &count, extensions);
  while (count > 0 && strcmp(extensions[count - 1].extensionName, name) != 0) --count;
  return count > 0;
}

static VkBool32 has_halves(VkPhysicalDevice physical) {
  VkPhysicalDeviceShaderFloat16Int8Features halves = {TYPE(PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES)};
  VkPhysicalDeviceFeatures2 features = {TYPE(PHYSICAL_DEVICE_FEATURES_2), .pNext = &halves};
  if (has_extension(physical, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME))
    vkGetPhysicalDeviceFeatures2(physical, &features);
  return halves.shaderFloat16;
}

static uint32_t at_most(uint32_t number, uint32_t most) { return number < most ? number : most; }

static void print_limits(VkPhysicalDevice physical) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(physical, &properties);
  const VkPhysicalDeviceLimits limits = properties.limits;
  printf("vendor=%u group_size=%u shared_bytes=%u bindings=%u texels=%u halves=%u\n", properties.vendorID,
         limits.maxComputeWorkGroupInvocations, limits.maxComputeSharedMemorySize,
         at_most(limits.maxPerStageDescriptorStorageBuffers, MOST),
         at_most(limits.maxTexelBufferElements, INT32_MAX), has_halves(physical));
}

static VkDevice open_device(VkPhysicalDevice physical) {
  const char* extensions[] = {VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME,
                              VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME};
  VkPhysicalDeviceShaderFloat16Int8Features halves = {TYPE(PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES),
                                                      .shaderFloat16 = has_halves(physical)};
  const VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR reports = {
      TYPE(PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR), .pNext = &halves,
      .pipelineExecutableInfo = VK_TRUE};
  const float priority = 0;
  const VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO),
                                   .pNext = &reports,
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue,
                                   .enabledExtensionCount = 1 + halves.shaderFloat16,
                                   .ppEnabledExtensionNames = extensions};
  VkDevice device;
  check(vkCreateDevice(physical, &info, NULL, &device), "open the device");
  return device;
}

static VkPipelineLayout make_layout(VkDevice device, const char* letters) {
  VkDescriptorSetLayoutBinding bindings[MOST];
  uint32_t count = 0;
  for (; letters[count] && count < MOST; ++count) {
    bindings[count] = (VkDescriptorSetLayoutBinding){
        count,
        letters[count] == 'b' ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
        1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  }
  const VkDescriptorSetLayoutCreateInfo set_info = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
                                                    .bindingCount = count, .pBindings = bindings};
  VkDescriptorSetLayout set;
  check(vkCreateDescriptorSetLayout(device, &set_info, NULL, &set), "make a layout");
  const VkPushConstantRange parameters = {VK_SHADER_STAGE_COMPUTE_BIT, 0, 128};
  const VkPipelineLayoutCreateInfo info = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1,
                                           .pSetLayouts = &set, .pushConstantRangeCount = 1,
                                           .pPushConstantRanges = &parameters};
  VkPipelineLayout layout;
  check(vkCreatePipelineLayout(device, &info, NULL, &layout), "make a layout");
  return layout;
}

static VkPipeline make_pipeline(VkDevice device, const char* path, const char* letters) {
  static uint32_t code[1 << 20];
  FILE* file = fopen(path, "rb");
  check(file ? VK_SUCCESS : VK_ERROR_UNKNOWN, "read a kernel");
  const VkShaderModuleCreateInfo module = {TYPE(SHADER_MODULE_CREATE_INFO),
                                           .codeSize = fread(code, 1, sizeof code, file), .pCode = code};
  fclose(file);
  VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO),
                                      .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                                               VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR,
                                      .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
                                                .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"},
                                      .layout = make_layout(device, letters)};
  check(vkCreateShaderModule(device, &module, NULL, &info.stage.module), "load a kernel");
  VkPipeline pipeline;
  check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline), "compile a kernel");
  return pipeline;
}

static void print_statistics(VkDevice device, const VkPipelineExecutableInfoKHR* executable) {
  VkPipelineExecutableStatisticKHR statistics[MOST];
  uint32_t count = MOST;
  for (uint32_t i = 0; i < MOST; ++i)
    statistics[i] = (VkPipelineExecutableStatisticKHR){TYPE(PIPELINE_EXECUTABLE_STATISTIC_KHR)};
  check(CALL(vkGetPipelineExecutableStatisticsKHR, executable, &count, statistics), "read statistics");
  for (uint32_t i = 0; i < count; ++i) {
    if (statistics[i].format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
      printf("%s: %lu\n", statistics[i].name, statistics[i].value.u64);
  }
}

/// The last of a driver's representations is the machine's own.
static void print_assembly(VkDevice device, const VkPipelineExecutableInfoKHR* executable) {
  VkPipelineExecutableInternalRepresentationKHR forms[MOST];
  uint32_t count = MOST;
  for (uint32_t i = 0; i < MOST; ++i)
    forms[i] = (VkPipelineExecutableInternalRepresentationKHR){
        TYPE(PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR)};
  check(CALL(vkGetPipelineExecutableInternalRepresentationsKHR, executable, &count, forms),
        "read the assembly");
  if (count == 0) return;
  char* text = forms[count - 1].pData = calloc(forms[count - 1].dataSize + 1, 1);
  check(CALL(vkGetPipelineExecutableInternalRepresentationsKHR, executable, &count, forms),
        "read the assembly");
  puts(text);
  free(text);
}

int main(int argc, char** argv) {
  // A driver's own messages must not cut into a line.
  setvbuf(stdout, NULL, _IOLBF, 0);
  const VkPhysicalDevice physical = first_device();
  if (argc == 1) {
    print_limits(physical);
    return 0;
  }
  const VkDevice device = open_device(physical);
  for (int i = 1; i + 1 < argc; i += 2) {
    printf("## %s\n", argv[i]);
    const VkPipelineExecutableInfoKHR executable = {TYPE(PIPELINE_EXECUTABLE_INFO_KHR),
                                                    .pipeline = make_pipeline(device, argv[i], argv[i + 1])};
    print_statistics(device, &executable);
    print_assembly(device, &executable);
  }
  return 0;
}
