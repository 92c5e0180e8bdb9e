subdir('cpu')

# Core with the CPU back end and the registry, which loads the other back ends at run time.
engine_dep = declare_dependency(
  link_with: static_library('sinew-engine', cpu_sources, 'registry.cpp', dependencies: core_dep),
  dependencies: core_dep)
