// The dialect's matrices, on VK_KHR_cooperative_matrix. The glslang of Debian 12 and Ubuntu 22.04 knows only
// NVIDIA's earlier extension, so they are written in that, and backends/vulkan/matrices.cpp converts the SPIR-V.
// Its types do not say what a matrix is used for, so the use, counted from 1, stands here in the place of the scope.
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_NV_cooperative_matrix : require
#pragma use_vulkan_memory_model

#define LeftFragment fcoopmatNV<16, 1, FRAGMENT_ROWS, FRAGMENT_DEPTH>
#define RightFragment fcoopmatNV<16, 2, FRAGMENT_DEPTH, FRAGMENT_COLUMNS>
#define SumFragment fcoopmatNV<32, 3, FRAGMENT_ROWS, FRAGMENT_COLUMNS>

#define KERNEL_WITH_MATRICES(factor_count, sum_count) \
  shared uvec4 staged_sums[sum_count]; shared uvec2 staged_factors[factor_count]; void main()
#define SUBGROUP_ID int(gl_SubgroupID)
#define ZERO_FRAGMENT SumFragment(0.0f)
#define SET_FACTOR(at, value) staged_factors[at] = uvec2(packFloat2x16(value.xy), packFloat2x16(value.zw))
#define SUM_AT(at) uintBitsToFloat(staged_sums[at])
#define LOAD_LEFT(fragment, at, row) coopMatLoadNV(fragment, staged_factors, uint(at), uint(row), false)
#define LOAD_RIGHT LOAD_LEFT
#define MULTIPLY_ADD(sum, left, right) sum = coopMatMulAddNV(left, right, sum)
#define STORE_SUMS(fragment, at, row) coopMatStoreNV(fragment, staged_sums, uint(at), uint(row), false)
