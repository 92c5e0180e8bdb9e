cpu_sources = files(
  'backend.cpp',
  'cgroup.cpp',
  'executable.cpp',
  'layers/convolution.cpp',
  'layers/depthwise.cpp',
  'layers/filters.cpp',
  'layers/fitted_matrix.cpp',
  'layers/panel_matrix.cpp',
  'layers/pool.cpp',
  'layers/quantised_matrix.cpp',
  'layers/resize.cpp',
  'layers/sparse_matrix.cpp',
  'layers/winograd.cpp',
  'processor.cpp',
  'rewrite.cpp',
  'rewrites/dequantise.cpp',
  'rewrites/focus.cpp',
  'rewrites/gather.cpp',
  'rewrites/resize.cpp',
  'rewrites/taps.cpp',
  'schedule.cpp',
  'steps/axis.cpp',
  'steps/chain.cpp',
  'steps/chain_layout.cpp',
  'steps/channel_views.cpp',
  'steps/copy.cpp',
  'steps/elementwise.cpp',
  'steps/gather.cpp',
  'steps/matmul.cpp',
  'steps/operand.cpp',
  'steps/reference.cpp',
  'thread_pool.cpp',
)
kernel_args = []
if host_machine.cpu_family() == 'x86_64'
  kernel_names = ['avx2', 'avx512', 'avx512_vnni', 'avx_vnni', 'ssse3']
  if get_option('instruction_sets') == 'native'
    # The last that this machine has is the best.
    foreach needed : [
      ['__x86_64__', ['ssse3']],
      ['__AVX2__', ['avx2']],
      ['__AVXVNNI__', ['avx2', 'avx_vnni']],
      ['__AVX512VL__', ['avx512']],
      ['__AVX512VNNI__', ['avx512', 'avx512_vnni']],
    ]
      if cpp.get_define(needed[0], args: '-march=native') != ''
        kernel_names = needed[1]
      endif
    endforeach
  endif
  kernel_sources = []
  foreach name : kernel_names
    kernel_sources += files('simd' / name + '.cpp')
    kernel_args += '-DSINEW_WITH_' + name.to_upper()
  endforeach
elif host_machine.cpu_family() == 'aarch64'
  kernel_sources = files('simd/neon_dot.cpp', 'simd/neon_fp16.cpp', 'simd/neon_i8mm.cpp', 'simd/portable.cpp')
else
  kernel_sources = files('simd/portable.cpp')
endif

# With UBSan's checks in their unrolled loops, these would take minutes to compile.
unchecked = cpp.get_id() == 'clang' ? ['-fno-sanitize=undefined,fuzzer-no-link', '-g0'] : ['-fno-sanitize=undefined']
cpu_kernels = static_library('sinew-cpu-kernels', kernel_sources, 'simd/instruction_set.cpp',
  cpp_args: [engine_args, kernel_args, get_option('b_sanitize') == 'none' ? [] : unchecked],
  dependencies: core_dep)
