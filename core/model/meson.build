core_sources += files(
  'appended_metadata.cpp',
  'archive.cpp',
  'bundle.cpp',
  'load.cpp',
  'npy.cpp',
  'read.cpp',
)
subdir('reading')
subdir('onnx')
subdir('tflite')
