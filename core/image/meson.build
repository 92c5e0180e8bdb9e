core_sources += files(
  'geometry.cpp',
)
