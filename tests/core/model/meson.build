model_writers_dep = declare_dependency(
  link_with: static_library('sinew-test-models', 'raw_files.cpp', 'tflite_samples.cpp', 'tflite_writer.cpp',
    dependencies: [engine_dep, folders_dep, cpp.find_library('flatbuffers'), dependency('zlib')],
    override_options: test_options))

test_programs += {
  'name': 'onnx',
  'sources': files('onnx_conformance_test.cpp', 'onnx_reader_test.cpp'),
  'dependencies': model_writers_dep,
}
test_programs += {
  'name': 'model',
  'sources': files('limits_test.cpp', 'flex_map_test.cpp', 'load_test.cpp', 'tflite_test.cpp'),
  'dependencies': declare_dependency(
    compile_args: '-DSINEW_TOOL="@0@"'.format(sinew_tool.full_path()), dependencies: model_writers_dep),
  'depends': sinew_tool,
}
