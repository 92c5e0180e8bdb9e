test_programs += {
  'name': 'elements',
  'sources': files('flow_test.cpp', 'frames_test.cpp', 'needs_test.cpp'),
  'dependencies': pipeline_dep,
  'depends': plugin,
}
test_programs += {
  'name': 'api',
  'sources': files('api_test.cpp'),
  'dependencies': [pipeline_dep, sinew_dep, gst_analytics_dep],
  'depends': plugin,
}
test_programs += {
  'name': 'posedetect',
  'sources': files('posedetect_test.cpp'),
  'dependencies': [pipeline_dep, archive_writer_dep],
  'depends': plugin,
}
test_programs += {
  'name': 'embedding',
  'sources': files('cameras_test.cpp', 'docs_test.cpp'),
  'dependencies': [pipeline_dep, folders_dep],
  'depends': plugin,
}
