core_sources += files(
  'bundle.cpp',
  'load.cpp',
  'npy.cpp',
  'read.cpp',
  'zip.cpp',
)
core_deps += dependency('zlib', include_type: 'system')
subdir('reading')
subdir('onnx')
subdir('tflite')
