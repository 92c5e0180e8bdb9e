# Only the header is needed here. The module loads the user's own ONNX Runtime at run time.
onnxruntime_script = meson.project_source_root() / 'scripts' / 'onnxruntime'
onnxruntime_headers = run_command(onnxruntime_script, 'headers', check: false).stdout().strip()
have_onnxruntime = get_option('onnxruntime').require(onnxruntime_headers != '',
  error_message: 'onnxruntime_c_api.h was not found; see docs/onnxruntime.md').allowed()
if have_onnxruntime
  onnxruntime_dep = declare_dependency(compile_args: '-isystem' + onnxruntime_headers)
  gpu_modules += shared_module('sinew-onnxruntime',
    'add_provider.cpp', 'backend.cpp', 'cuda_buffers.cpp', 'executable.cpp', 'library.cpp', 'model.cpp', 'provider.cpp',
    dependencies: [engine_dep, onnxruntime_dep, cpp.find_library('dl', required: false)],
    kwargs: gpu_module_options)
endif
