# These tests fork, so their program has none that starts a thread.
test_programs += {
  'name': 'file',
  'sources': files('file_test.cpp', '../../backends/gpu/disk_cache_test.cpp'),
}
