subdir('cpu')
subdir('gpu')

module_loader = static_library('sinew-modules', 'modules.cpp',
  cpp_args: [
    engine_args,
    '-DSINEW_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
  ],
  dependencies: [core_dep, cpp.find_library('dl', required: false)])

# The CPU back end, the layer that all GPUs share, and the registry, which loads their modules.
backend_libraries = [cpu_kernels, module_loader]
foreach name, sources : {
  'cpu': cpu_sources,
  'gpu': gpu_sources,
  'registry': files('events.cpp', 'race.cpp', 'registry.cpp', 'sessions.cpp'),
}
  backend_libraries += static_library('sinew-' + name, sources,
    cpp_args: engine_args, dependencies: core_dep, override_options: unity)
endforeach

# The plugin, the libraries, the command and the modules share this one copy of the engine. It has no stable
# interface, so it lies beside the modules, off the loader's path.
private_folder = get_option('libdir') / 'sinew'
private_library = shared_library('sinew-private',
  link_whole: core_libraries + backend_libraries,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'private.map', '-Wl,-Bsymbolic-functions'],
  dependencies: core_dep,
  install: true,
  install_dir: private_folder)
engine_dep = declare_dependency(link_with: private_library, dependencies: core_dep)

# A GPU back end is only a device, in a module of its own, so that a missing driver breaks nothing else.
gpu_modules = []
gpu_module_options = {
  'name_prefix': '',
  'link_args': [
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    get_option('b_lundef') ? ['-Wl,--no-undefined'] : [],
  ],
  'override_options': unity,
  'install': true,
  'install_dir': private_folder,
  'install_rpath': '$ORIGIN',
}
subdir('vulkan')
subdir('opencl')
subdir('cuda')
subdir('mqtt')
subdir('onnxruntime')
