test_programs += {
  'name': 'onnx',
  'sources': files('onnx_conformance_test.cpp', 'onnx_reader_test.cpp'),
}
