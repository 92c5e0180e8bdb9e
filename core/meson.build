# Only the headers. Whatever calls the code takes engine_dep.
core_dep = declare_dependency(
  include_directories: root_include,
  dependencies: [glib_dep, highway_dep, json_dep, threads_dep, dependency('libarchive', include_type: 'system')])

# Only numbers in text depend on the locale. FlatBuffers reads none, so it need not be linked.
core_args = engine_args + '-DFLATBUFFERS_LOCALE_INDEPENDENT=0'

core_libraries = []
foreach folder : ['base', 'ops', 'model', 'compile', 'runtime', 'export', 'image', 'describe', 'pose', 'motion', 'stream']
  core_sources = []
  subdir(folder)
  core_libraries += static_library('sinew-' + folder, core_sources,
    cpp_args: core_args, dependencies: core_dep, override_options: unity)
endforeach
