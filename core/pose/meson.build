core_sources += files(
  'drawing.cpp',
)
