subdir('cuda/stand_in')

backend_suite_sources = files(
  'gpu/devices.cpp', 'gpu/networks.cpp', 'support/guarded_run.cpp', 'support/operator_cases.cpp')
backend_suite_deps = [cuda_test_dep]
gpu_test_sources = files('gpu/frame_kernels_test.cpp')
gpu_test_sources += files('gpu/executable_test.cpp', 'gpu/models_test.cpp', 'gpu/start_test.cpp', 'gpu/tuning_test.cpp')
# Without it, the tests that open the vulkan back end fail.
if have_vulkan
  backend_suite_sources += files('gpu/vulkan_host.cpp')
  backend_suite_deps += declare_dependency(compile_args: '-DSINEW_HAVE_VULKAN', dependencies: vulkan_dep)
  gpu_test_sources += files('gpu/batching_test.cpp', 'gpu/halves_test.cpp', 'gpu/vulkan_memory_test.cpp', 'gpu/vulkan_test.cpp')
endif

backend_suite_dep = declare_dependency(
  link_with: static_library('backend-suite', backend_suite_sources,
    dependencies: [test_support_dep, backend_suite_deps], override_options: test_options),
  dependencies: backend_suite_deps)

subdir('cuda')

emulated_avx512_dep = declare_dependency(
  link_with: static_library('emulated-avx512', 'emulated/avx512.cpp',
    cpp_args: '-Wno-unused-parameter', include_directories: [include_directories('emulated'), root_include],
    override_options: ['optimization=g']))

# configurations.cpp lists the back ends that the operator table and the golden test run on.
test_programs += {
  'name': 'backends',
  'sources': files(
    'cgroup_test.cpp',
    'configurations.cpp',
    'cpu_precision_test.cpp',
    'cpu_test.cpp',
    'crops_test.cpp',
    'golden_test.cpp',
    'operators_test.cpp',
    'random_graphs_test.cpp',
    '../core/compile/random_graph.cpp',
  ) + allocation_counter,
  'dependencies': [backend_suite_dep, emulated_avx512_dep],
  'depends': [gpu_modules, stand_ins],
}

# gpu/devices.cpp lists the back ends that these run on.
test_programs += {
  'name': 'gpu',
  'sources': gpu_test_sources + allocation_counter,
  # The Vulkan module must find vulkan_memory_test.cpp's functions before the loader's.
  'dependencies': [backend_suite_dep, test_frames_dep, declare_dependency(link_args: '-rdynamic')],
  'depends': [gpu_modules, stand_ins],
}

# It replaces some of the same functions, so it needs a program of its own.
if have_vulkan
  test_programs += {
    'name': 'vulkan-dmabuf',
    'sources': files('gpu/vulkan_dmabuf_test.cpp'),
    'dependencies': [backend_suite_dep, declare_dependency(link_args: '-rdynamic')],
    'depends': [gpu_modules, stand_ins],
  }
endif

if have_opencl
  subdir('opencl')
endif

# ONNX Runtime's own library is built for this machine, and without sanitizers.
if have_onnxruntime and not meson.is_cross_build() and get_option('b_sanitize') == 'none'
  subdir('onnxruntime')
endif
