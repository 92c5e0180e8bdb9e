core_sources += files(
  'epilogue.cpp',
  'evaluate.cpp',
  'window.cpp',
)
subdir('operators')
