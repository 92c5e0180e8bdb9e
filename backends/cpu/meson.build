cpu_sources = files(
  'backend.cpp',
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
  cpu_sources += files(
    'simd/avx2.cpp',
    'simd/avx512.cpp',
    'simd/avx512_vnni.cpp',
    'simd/avx_vnni.cpp',
    'simd/ssse3.cpp',
  )
elif host_machine.cpu_family() == 'aarch64'
  cpu_sources += files('simd/neon_dot.cpp', 'simd/neon_fp16.cpp', 'simd/portable.cpp')
else
  cpu_sources += files('simd/portable.cpp')
endif
