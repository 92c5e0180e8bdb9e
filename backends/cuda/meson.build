# It is always built, as it needs no toolkit: the driver and NVRTC are loaded at run time.
cuda_deps = [engine_dep, cpp.find_library('dl', required: false)]
cuda_library = static_library('sinew-cuda-device',
  'api.cpp', 'buffer.cpp', 'command_list.cpp', 'compiler.cpp', 'context.cpp', 'device.cpp', 'program.cpp',
  dependencies: cuda_deps, override_options: unity)
gpu_modules += shared_module('sinew-cuda', 'driver.cpp',
  link_with: cuda_library,
  dependencies: cuda_deps,
  kwargs: gpu_module_options)

# For the modules that bring frames from elsewhere.
cuda_frame_access = static_library('sinew-cuda-frame-access', 'frame_access.cpp', dependencies: cuda_deps)
