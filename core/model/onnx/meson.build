cpp.has_header('protozero/pbf_reader.hpp', required: true)
core_sources += files(
  'lower.cpp',
  'proto.cpp',
  'reader.cpp',
  'weights.cpp',
)
