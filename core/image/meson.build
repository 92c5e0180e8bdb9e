core_sources += files(
  'blur.cpp',
  'color.cpp',
  'convert.cpp',
  'convert_reference.cpp',
  'exposure.cpp',
  'figures.cpp',
  'geometry.cpp',
  'grid.cpp',
  'host_frame.cpp',
  'lettering.cpp',
  'paint.cpp',
  'tensor_image.cpp',
)

# Highway includes each of these again for each instruction set, so they are compiled alone.
core_libraries += static_library('sinew-image-kernels', 'finish_kernels.cpp', 'paint_kernels.cpp', 'sample_kernels.cpp',
  cpp_args: engine_args, dependencies: core_dep)
