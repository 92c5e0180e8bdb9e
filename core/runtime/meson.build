core_sources += files(
  'prepared_program.cpp',
  'runner.cpp',
  'session.cpp',
  'tensor_pool.cpp',
)
