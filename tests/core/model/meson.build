test_programs += {
  'name': 'onnx',
  'sources': files('onnx_conformance_test.cpp'),
}
