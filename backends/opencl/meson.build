opencl_loader = dependency('OpenCL', required: get_option('opencl'), include_type: 'system')
have_opencl = opencl_loader.found()

if have_opencl
  # The headers declare all of OpenCL 3.0. Whatever is newer than 1.2 is looked up at run time.
  opencl_dep = declare_dependency(
    compile_args: ['-DCL_TARGET_OPENCL_VERSION=300', '-DCL_USE_DEPRECATED_OPENCL_1_2_APIS'],
    dependencies: [opencl_loader, cpp.find_library('dl', required: false)])
  gpu_modules += shared_module('sinew-opencl',
    'api.cpp', 'buffer.cpp', 'command_list.cpp', 'connection.cpp', 'device.cpp', 'driver.cpp', 'program.cpp',
    dependencies: [engine_dep, opencl_dep],
    kwargs: gpu_module_options)
endif
