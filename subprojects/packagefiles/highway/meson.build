project('highway', 'cpp', version: '1.0.3', license: 'Apache-2.0', default_options: ['warning_level=0', 'werror=false'])

headers = include_directories('.', is_system: true)
highway_dep = declare_dependency(
  include_directories: headers,
  link_with: static_library('hwy', 'hwy/aligned_allocator.cc', 'hwy/per_target.cc', 'hwy/print.cc', 'hwy/targets.cc',
    include_directories: headers))
