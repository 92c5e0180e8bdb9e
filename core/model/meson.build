core_sources += files(
  'graph.cpp',
  'tensor.cpp',
)
subdir('onnx')
