test_programs += {
  'name': 'image',
  'sources': allocation_counter + files(
    'convert_test.cpp',
    'fixtures.cpp',
    'frame.cpp',
    'geometry_test.cpp',
    'paint_test.cpp',
  ),
}
