core_sources += files(
  'appended_metadata.cpp',
  'archive.cpp',
  'bundle.cpp',
  'load.cpp',
  'npy.cpp',
  'read.cpp',
)
core_deps += dependency('libarchive', include_type: 'system')
subdir('reading')
subdir('onnx')
subdir('tflite')
