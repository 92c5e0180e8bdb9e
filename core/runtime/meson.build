core_sources += files(
  'prepared_program.cpp',
  'session.cpp',
  'tensor_pool.cpp',
)
