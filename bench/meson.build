soak_loop = executable('soak-loop', 'soak_loop.cpp',
  include_directories: root_include, dependencies: gst_deps, override_options: ['optimization=0'])

if have_vulkan
  executable('default-kernels', 'kernels/default_kernels.cpp',
    link_with: cuda_library, dependencies: [engine_dep, vulkan_compiler_dep], build_by_default: false,
    override_options: ['optimization=0'])
endif
