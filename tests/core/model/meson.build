test_programs += {
  'name': 'onnx',
  'sources': files('onnx_conformance_test.cpp', 'onnx_reader_test.cpp'),
}
test_programs += {
  'name': 'model',
  'sources': files('load_test.cpp', 'tflite_operator_test.cpp', 'tflite_test.cpp', 'tflite_writer.cpp'),
  'dependencies': declare_dependency(
    compile_args: '-DSINEW_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    dependencies: cpp.find_library('flatbuffers')),
}
