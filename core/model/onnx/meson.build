cpp.has_header('protozero/pbf_reader.hpp', required: true)
core_sources += files(
  'external_files.cpp',
  'field.cpp',
  'lower.cpp',
  'proto.cpp',
  'reader.cpp',
  'weights.cpp',
)
