core_sources = []
core_deps = [glib_dep, highway_dep, json_dep, threads_dep]

subdir('base')
subdir('ops')
subdir('model')
subdir('compile')
subdir('runtime')
subdir('image')
subdir('describe')
subdir('pose')
subdir('stream')

core_dep = declare_dependency(
  link_with: static_library('sinew-core', core_sources,
    cpp_args: engine_args, include_directories: root_include, dependencies: core_deps),
  include_directories: root_include,
  dependencies: core_deps)
