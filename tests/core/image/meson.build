# The GPU back ends' tests use these too.
test_frames_dep = declare_dependency(
  link_with: static_library('sinew-test-frames', 'conversions.cpp', 'frame.cpp',
    dependencies: test_support_dep, override_options: test_options))

test_programs += {
  'name': 'image',
  'dependencies': test_frames_dep,
  'sources': allocation_counter + files(
    'convert_test.cpp',
    'exposure_test.cpp',
    'geometry_test.cpp',
    'paint_test.cpp',
  ),
}
