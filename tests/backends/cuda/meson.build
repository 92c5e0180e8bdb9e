test_programs += {
  'name': 'cuda',
  'sources': files('device_test.cpp', 'memory_choice_test.cpp'),
  'dependencies': [backend_suite_dep, declare_dependency(link_with: cuda_library)],
  'depends': [gpu_modules, stand_ins],
}

# NVIDIA's NVRTC has the stand-in's name, so it needs a program of its own.
toolkit = run_command(meson.project_source_root() / 'scripts' / 'cuda-toolkit', check: false).stdout().strip()
if toolkit != ''
  test_programs += {
    'name': 'cuda-toolkit',
    'sources': files('declarations_test.cpp', 'nvrtc_test.cpp'),
    'dependencies': [backend_suite_dep, declare_dependency(
      link_with: cuda_library,
      compile_args: [
        '-isystem' + toolkit / 'include',
        '-DSINEW_CUDA_TOOLKIT="@0@"'.format(toolkit),
        '-DSINEW_SHADERS="@0@"'.format(meson.project_source_root() / 'shaders'),
      ])],
  }
else
  warning('NVRTC was not found, so kernels are not tested with it; run scripts/cuda-toolkit --install')
endif
