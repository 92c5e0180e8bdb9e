test_programs += {
  'name': 'operator',
  'sources': files('operator_test.cpp'),
}
