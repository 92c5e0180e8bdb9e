core_sources += files(
  'graph.cpp',
  'load.cpp',
  'npy.cpp',
  'tensor.cpp',
  'zip.cpp',
)
subdir('onnx')
core_deps += dependency('zlib', include_type: 'system')
subdir('tflite')
