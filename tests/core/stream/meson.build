test_programs += {
  'name': 'stream',
  'sources': files('cascade_test.cpp', 'frame_clock_test.cpp'),
  'dependencies': [engine_dep, pipeline_dep],
}
