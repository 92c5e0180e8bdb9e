test_programs += {'name': 'pose', 'dependencies': json_dep, 'sources': files(
  'decoders_test.cpp',
  'description_test.cpp',
  'extent_test.cpp',
  'finders_test.cpp',
  'limb_lengths_test.cpp',
  'limits_test.cpp',
  'model_info_test.cpp',
  'model_stages_test.cpp',
  'offline_test.cpp',
  'pose_json_test.cpp',
  'steadiness_test.cpp',
  'steering_test.cpp',
)}
