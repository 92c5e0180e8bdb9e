core_sources = []
core_deps = [glib_dep, highway_dep, json_dep, threads_dep]

subdir('base')
subdir('ops')
subdir('model')
subdir('compile')
subdir('runtime')
subdir('export')
subdir('image')
subdir('describe')
subdir('pose')
subdir('motion')
subdir('stream')

# Only the headers. Whatever calls the code takes engine_dep.
core_dep = declare_dependency(include_directories: root_include, dependencies: core_deps)
core_library = static_library('sinew-core', core_sources, cpp_args: engine_args, dependencies: core_dep)
