shared_library('glib-ordering', 'glib_ordering.cpp',
  dependencies: [glib_dep.partial_dependency(compile_args: true, includes: true), cpp.find_library('dl', required: false)],
  override_options: ['b_sanitize=none'],
  build_by_default: false)
