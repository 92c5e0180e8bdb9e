soak_loop = executable('soak-loop', 'soak_loop.cpp',
  include_directories: root_include, dependencies: gst_deps, override_options: ['optimization=0'])
