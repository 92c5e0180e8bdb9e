cpu_sources = files(
  'backend.cpp',
  'cgroup.cpp',
  'executable.cpp',
  'layers/convolution.cpp',
  'layers/dense_matrix.cpp',
  'layers/depthwise.cpp',
  'layers/filters.cpp',
  'layers/pool.cpp',
  'layers/resize.cpp',
  'layers/sparse_matrix.cpp',
  'processor.cpp',
  'rewrite.cpp',
  'schedule.cpp',
  'simd/instruction_set.cpp',
  'steps/chain.cpp',
  'steps/chain_layout.cpp',
  'steps/elementwise.cpp',
  'steps/gather.cpp',
  'steps/matmul.cpp',
  'steps/operand.cpp',
  'steps/reduction.cpp',
  'steps/reference.cpp',
  'thread_pool.cpp',
)
if host_machine.cpu_family() == 'x86_64'
  kernel_sources = files(
    'simd/avx2.cpp',
    'simd/avx512.cpp',
    'simd/avx512_vnni.cpp',
    'simd/avx_vnni.cpp',
    'simd/ssse3.cpp',
  )
elif host_machine.cpu_family() == 'aarch64'
  kernel_sources = files('simd/neon_dot.cpp', 'simd/neon_fp16.cpp', 'simd/portable.cpp')
else
  kernel_sources = files('simd/portable.cpp')
endif

# With UBSan's checks in their unrolled loops, these would take minutes to compile.
unchecked = cpp.get_id() == 'clang' ? ['-fno-sanitize=undefined,fuzzer-no-link', '-g0'] : ['-fno-sanitize=undefined']
cpu_kernels = static_library('sinew-cpu-kernels', kernel_sources,
  cpp_args: get_option('b_sanitize') == 'none' ? [] : unchecked,
  dependencies: core_dep)
