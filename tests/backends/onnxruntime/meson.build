real_onnxruntime = run_command(onnxruntime_script, 'library', check: false).stdout().strip()
if real_onnxruntime == ''
  warning('ONNX Runtime was not found, so its back end is not tested; run scripts/onnxruntime install')
  subdir_done()
endif

real_onnxruntime_arg = '-DSINEW_REAL_ONNXRUNTIME="@0@"'.format(real_onnxruntime)
stand_in_onnxruntime = shared_library('stand-in-onnxruntime', 'stand_in.cpp',
  cpp_args: real_onnxruntime_arg,
  link_with: cuda_library,
  dependencies: [engine_dep, onnxruntime_dep, cpp.find_library('dl', required: false)],
  override_options: test_options)
test_programs += {
  'name': 'onnxruntime',
  'sources': files('onnxruntime_test.cpp', '../../core/compile/random_graph.cpp'),
  'dependencies': [pipeline_dep, backend_suite_dep, model_writers_dep, declare_dependency(
    link_with: stand_in_onnxruntime,
    compile_args: [
      real_onnxruntime_arg,
      '-DSINEW_STAND_IN_ONNXRUNTIME="@0@"'.format(stand_in_onnxruntime.full_path()),
      '-DSINEW_TOOL="@0@"'.format(sinew_tool.full_path()),
    ])],
  'depends': [sinew_tool, plugin, gpu_modules, stand_ins],
}
