core_sources += files(
  'channels_first.cpp',
  'export.cpp',
  'opsets.cpp',
  'qdq.cpp',
  'standard_operators.cpp',
  'verbatim.cpp',
)
