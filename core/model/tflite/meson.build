core_sources += custom_target('tflite-schema',
  input: 'schema.fbs',
  output: 'schema_generated.h',
  command: [find_program('flatc'), '--cpp', '--scoped-enums', '-o', '@OUTDIR@', '@INPUT@'])
core_sources += files(
  'arithmetic.cpp',
  'flex_map.cpp',
  'movement.cpp',
  'reader.cpp',
  'site.cpp',
  'sparse.cpp',
  'tensors.cpp',
  'windows.cpp',
)
