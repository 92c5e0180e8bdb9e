test_programs += {
  'name': 'opencl',
  'sources': files('device_test.cpp', 'kernels_test.cpp', 'stand_in.cpp'),
  # The module must find the stand-in's functions before the loader's.
  'dependencies': [backend_suite_dep, opencl_dep, declare_dependency(link_args: '-rdynamic')],
  'depends': gpu_modules,
}
