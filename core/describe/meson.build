core_sources += files(
  'catalog.cpp',
  'description.cpp',
  'families.cpp',
  'ini.cpp',
  'layers.cpp',
  'model_info.cpp',
  'model_info_writer.cpp',
  'model_stages.cpp',
  'part_families.cpp',
  'part_models.cpp',
  'recognise.cpp',
  'skeleton_keys.cpp',
  'skeletons.cpp',
  'stored_anchors.cpp',
)

# Built in, so that the plugin needs no file beside it, wherever it is installed.
configure_file(input: 'builtin.h.in', output: 'builtin.h',
  configuration: {'CATALOG': import('fs').read('catalog.json')})
