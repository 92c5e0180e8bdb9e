core_sources += files(
  'cost.cpp',
  'epilogue.cpp',
  'evaluate.cpp',
  'window.cpp',
  'prepared_program.cpp',
  'session.cpp',
  'tensor_pool.cpp',
)
subdir('operators')
