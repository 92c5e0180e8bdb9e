#include "backends/vulkan/glsl.h"

#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include "backends/vulkan/matrices.h"

namespace sinew::vulkan {
namespace {

constexpr int kGlslVersion = 450;
constexpr int kVulkanDialect = 100;

/// Only what the front end asks about. The device's real limits are checked elsewhere.
TBuiltInResource generous_resources() {
  TBuiltInResource resources{};
  resources.maxComputeWorkGroupSizeX = resources.maxComputeWorkGroupSizeY =
      resources.maxComputeWorkGroupSizeZ = 4096;
  resources.maxVertexAttribs = resources.maxCombinedTextureImageUnits = resources.maxImageUnits = 64;
  resources.maxDrawBuffers = resources.maxClipDistances = resources.maxCullDistances = 8;
  resources.limits = {true, true, true, true, true, true, true, true, true};
  return resources;
}

std::vector<uint32_t> compile(const gpu::Traits& device, const std::string& name, const std::string& glsl,
                              VkShaderStageFlagBits stage, bool has_subgroups) {
  [[maybe_unused]] static const bool is_started = glslang::InitializeProcess();
  const EShLanguage language = stage == VK_SHADER_STAGE_VERTEX_BIT     ? EShLangVertex
                               : stage == VK_SHADER_STAGE_FRAGMENT_BIT ? EShLangFragment
                                                                       : EShLangCompute;
  glslang::TShader shader(language);
  const char* text = glsl.c_str();
  shader.setStrings(&text, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, language, glslang::EShClientVulkan, kVulkanDialect);
  shader.setEnvClient(glslang::EShClientVulkan,
                      has_subgroups ? glslang::EShTargetVulkan_1_1 : glslang::EShTargetVulkan_1_0);
  shader.setEnvTarget(glslang::EShTargetSpv,
                      has_subgroups ? glslang::EShTargetSpv_1_3 : glslang::EShTargetSpv_1_0);

  const TBuiltInResource resources = generous_resources();
  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  glslang::TProgram program;
  program.addShader(&shader);
  if (!shader.parse(&resources, kGlslVersion, false, rules) || !program.link(rules)) {
    fail(ErrorKind::Device, "Vulkan device ", device.name, ": cannot compile ", name, ":\n",
         shader.getInfoLog(), program.getInfoLog());
  }
  std::vector<uint32_t> spirv;
  glslang::GlslangToSpv(*program.getIntermediate(language), spirv);
  return spirv;
}

}  // namespace

std::vector<uint32_t> compile_glsl(const gpu::Traits& device, const std::string& name,
                                   const std::string& glsl, VkShaderStageFlagBits stage) {
  return compile(device, name, glsl, stage, false);
}

std::vector<uint32_t> compile_kernel(const gpu::Traits& device, const gpu::KernelSpec& spec,
                                     const std::string& text) {
  const bool has_matrices = uses_matrices(spec);
  const std::vector<uint32_t> spirv =
      compile(device, spec.file, "#version 450\n" + text, VK_SHADER_STAGE_COMPUTE_BIT, has_matrices);
  return has_matrices ? with_khronos_matrices(spirv) : spirv;
}

}  // namespace sinew::vulkan
