vulkan_dep = dependency('vulkan', required: get_option('vulkan'), include_type: 'system')
glslang_dep = dependency('glslang', required: get_option('vulkan'), include_type: 'system')
spirv_dep = dependency('spirv', required: get_option('vulkan'), include_type: 'system')
have_vulkan = vulkan_dep.found() and glslang_dep.found() and spirv_dep.found()

if have_vulkan
  gpu_modules += shared_module('sinew-vulkan',
    'buffer.cpp', 'command_list.cpp', 'connection.cpp', 'device.cpp', 'driver.cpp', 'glsl.cpp',
    'no_optimiser.cpp', 'program.cpp',
    dependencies: [engine_dep, vulkan_dep, glslang_dep, spirv_dep],
    kwargs: gpu_module_options)
endif
