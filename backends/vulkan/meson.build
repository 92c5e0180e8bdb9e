vulkan_dep = dependency('vulkan', required: get_option('vulkan'), include_type: 'system')
glslang_dep = dependency('glslang', required: get_option('vulkan'), include_type: 'system')
spirv_dep = dependency('spirv', required: get_option('vulkan'), include_type: 'system')
have_vulkan = vulkan_dep.found() and glslang_dep.found() and spirv_dep.found()

if have_vulkan
  # `bench/run kernels` compiles with it too.
  vulkan_compiler_deps = [engine_dep, vulkan_dep, glslang_dep, spirv_dep]
  vulkan_compiler_dep = declare_dependency(
    link_whole: static_library('sinew-vulkan-compiler', 'glsl.cpp', 'matrices.cpp', 'no_optimiser.cpp',
      dependencies: vulkan_compiler_deps, override_options: unity),
    dependencies: vulkan_compiler_deps)
  gpu_modules += shared_module('sinew-vulkan',
    'buffer.cpp', 'command_list.cpp', 'connection.cpp', 'device.cpp', 'driver.cpp', 'program.cpp',
    dependencies: vulkan_compiler_dep,
    kwargs: gpu_module_options)
endif
