shader_files = files(
  'concat.kernel',
  'conv.inc',
  'conv.kernel',
  'conv_shared.kernel',
  'depthwise.kernel',
  'elementwise.kernel',
  'epilogue.inc',
  'export.kernel',
  'functions.inc',
  'import.kernel',
  'matmul.kernel',
  'pool.kernel',
  'prelude.glsl',
  'rearrange.kernel',
  'reduce.kernel',
  'resize.kernel',
  'tensor.inc',
)

embedded_shaders = custom_target('embedded-shaders',
  input: shader_files,
  output: 'embedded.inc',
  command: [find_program('embed.py'), meson.current_source_dir(), '@OUTPUT@', '@INPUT@'])
