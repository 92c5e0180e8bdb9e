core_sources += files(
  'color.cpp',
  'convert.cpp',
  'convert_reference.cpp',
  'figures.cpp',
  'finish_kernels.cpp',
  'geometry.cpp',
  'grid.cpp',
  'host_frame.cpp',
  'paint.cpp',
  'paint_kernels.cpp',
  'sample_kernels.cpp',
  'tensor_image.cpp',
)
