cpp.has_header('protozero/pbf_reader.hpp', required: true)
core_sources += files(
  'cut.cpp',
  'external_files.cpp',
  'field.cpp',
  'lower.cpp',
  'proto.cpp',
  'reader.cpp',
  'weights.cpp',
  'writer.cpp',
)
