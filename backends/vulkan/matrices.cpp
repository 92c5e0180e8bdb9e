#include "backends/vulkan/matrices.h"

#include <cstring>
#include <functional>
#include <map>
#include <string_view>

#include "backends/vulkan/connection.h"

namespace sinew::vulkan {
namespace {

/// VkCooperativeMatrixPropertiesKHR.
struct Product {
  uint32_t type = 1000506001;
  void* next = nullptr;
  uint32_t rows, columns, depth;
  uint32_t left_type, right_type, addend_type, result_type;
  VkBool32 saturates;
  uint32_t scope;
};

// As Vulkan and SPIR-V number them.
constexpr uint32_t kFloat16 = 0;
constexpr uint32_t kFloat32 = 1;
constexpr uint32_t kSubgroupScope = 3;
constexpr uint32_t kRowMajor = 0;
constexpr uint32_t kCapabilityNv = 5357;
constexpr uint32_t kCapabilityKhr = 6022;
constexpr size_t kHeaderWords = 5;
constexpr size_t kIdBoundWord = 3;

enum Opcode : uint32_t {
  kExtension = 10,
  kCapability = 17,
  kConstant = 43,
  kMatrixTypeKhr = 4456,
  kLoadKhr = 4457,
  kStoreKhr = 4458,
  kMultiplyAddKhr = 4459,
  kMatrixTypeNv = 5358,
  kLoadNv = 5359,
  kStoreNv = 5360,
  kMultiplyAddNv = 5361,
};

bool suits_kernels(const Product& product) {
  const auto is_usable = [](uint32_t side) { return side == 8 || side == 16; };
  return product.scope == kSubgroupScope && !product.saturates && product.left_type == kFloat16 &&
         product.right_type == kFloat16 && product.addend_type == kFloat32 &&
         product.result_type == kFloat32 && is_usable(product.rows) && is_usable(product.columns) &&
         is_usable(product.depth);
}

using Words = std::vector<uint32_t>;

/// SPIR-V packs a string into words, with at least one zero byte at its end.
Words as_words(std::string_view text) {
  Words words(text.size() / 4 + 1);
  std::memcpy(words.data(), text.data(), text.size());
  return words;
}

class Conversion {
 public:
  explicit Conversion(std::span<const uint32_t> spirv)
      : result_(spirv.begin(), spirv.begin() + kHeaderWords) {
    for (size_t at = kHeaderWords; at < spirv.size(); at += spirv[at] >> 16) {
      const auto operands = spirv.subspan(at + 1, (spirv[at] >> 16) - 1);
      convert(spirv[at] & 0xffff, {operands.begin(), operands.end()});
    }
  }

  Words take() { return std::move(result_); }

 private:
  void convert(uint32_t opcode, Words operands) {
    if (opcode == kConstant) constants_[operands[1]] = operands;
    if (opcode == kCapability && operands[0] == kCapabilityNv) operands[0] = kCapabilityKhr;
    if (opcode == kExtension && operands == as_words("SPV_NV_cooperative_matrix"))
      operands = as_words("SPV_KHR_cooperative_matrix");

    if (opcode == kMatrixTypeNv) {
      // Result, component type, scope, rows and columns; then comes the use.
      const Words& scope = constants_.at(operands[2]);
      operands.push_back(add_constant(scope[0], scope[2] - 1));
      operands[2] = add_constant(scope[0], kSubgroupScope);
      if (row_major_ == 0) row_major_ = add_constant(scope[0], kRowMajor);
      emit(kMatrixTypeKhr, operands);
    } else if (opcode == kLoadNv || opcode == kStoreNv) {
      // A stride and "is column-major" become a layout and the stride.
      const size_t stride = opcode == kLoadNv ? 3 : 2;
      operands[stride + 1] = operands[stride];
      operands[stride] = row_major_;
      emit(opcode == kLoadNv ? kLoadKhr : kStoreKhr, operands);
    } else {
      emit(opcode == kMultiplyAddNv ? kMultiplyAddKhr : opcode, operands);
    }
  }

  uint32_t add_constant(uint32_t type, uint32_t value) {
    const uint32_t id = result_[kIdBoundWord]++;
    emit(kConstant, {type, id, value});
    return id;
  }

  void emit(uint32_t opcode, const Words& operands) {
    result_.push_back(static_cast<uint32_t>(operands.size() + 1) << 16 | opcode);
    for (const uint32_t operand : operands) result_.push_back(operand);
  }

  Words result_;
  /// The type, the id and the value of each, by id.
  std::map<uint32_t, Words> constants_;
  uint32_t row_major_ = 0;
};

}  // namespace

std::optional<gpu::MatrixUnit> matrix_unit_of(VkInstance instance, VkPhysicalDevice device) {
  const auto list_products = reinterpret_cast<VkResult (*)(VkPhysicalDevice, uint32_t*, Product*)>(
      vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  if (!list_products) return std::nullopt;
  std::vector<Product> products = enumerate<Product>(list_products, device);
  std::erase_if(products, std::not_fn(suits_kernels));
  if (products.empty()) return std::nullopt;
  const Product& largest = *std::ranges::max_element(
      products, {}, [](const Product& product) { return product.rows * product.columns * product.depth; });

  VkPhysicalDeviceSubgroupProperties subgroups{.sType =
                                                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                         .pNext = &subgroups};
  vkGetPhysicalDeviceProperties2(device, &properties);
  return gpu::MatrixUnit{static_cast<int>(largest.rows), static_cast<int>(largest.columns),
                         static_cast<int>(largest.depth), static_cast<int>(subgroups.subgroupSize)};
}

std::vector<uint32_t> with_khronos_matrices(std::span<const uint32_t> spirv) {
  return Conversion(spirv).take();
}

}  // namespace sinew::vulkan
