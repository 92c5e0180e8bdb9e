test_programs += {
  'name': 'operator',
  'sources': files('operator_test.cpp', 'traits_test.cpp'),
}
test_programs += {
  'name': 'session',
  'sources': allocation_counter + files('session_test.cpp'),
}
