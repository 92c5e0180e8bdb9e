test_programs += {
  'name': 'image',
  'sources': files(
    'convert_test.cpp',
    'fixtures.cpp',
    'frame.cpp',
    'geometry_test.cpp',
    'paint_test.cpp',
  ),
}
