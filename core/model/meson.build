core_sources += files(
  'bundle.cpp',
  'file_bytes.cpp',
  'graph.cpp',
  'load.cpp',
  'npy.cpp',
  'quota.cpp',
  'read.cpp',
  'tensor.cpp',
  'zip.cpp',
)
core_deps += dependency('zlib', include_type: 'system')
subdir('onnx')
subdir('tflite')
