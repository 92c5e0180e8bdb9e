subdir('cpu')
subdir('gpu')

# A GPU back end is only a device, in a module of its own, so that a missing driver breaks nothing else.
gpu_modules = []
gpu_module_options = {
  'name_prefix': '',
  'link_args': [
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    get_option('b_lundef') ? ['-Wl,--no-undefined'] : [],
  ],
  'install': true,
  'install_dir': get_option('libdir') / 'sinew',
}
subdir('vulkan')
subdir('opencl')
subdir('cuda')

module_loader = static_library('sinew-modules', 'modules.cpp',
  cpp_args: [
    engine_args,
    '-DSINEW_BUILD_ROOT="@0@"'.format(meson.global_build_root()),
    '-DSINEW_BUILT_MODULES="@0@"'.format(meson.current_build_dir()),
    '-DSINEW_PREFIX="@0@"'.format(get_option('prefix')),
    '-DSINEW_LIBDIR="@0@"'.format(get_option('libdir')),
  ],
  dependencies: [core_dep, cpp.find_library('dl', required: false)])

# Core with the CPU back end, the layer that all GPUs share, and the registry, which loads their modules.
engine_dep = declare_dependency(
  link_with: static_library('sinew-engine', cpu_sources, gpu_sources, 'race.cpp', 'registry.cpp', 'sessions.cpp',
    cpp_args: engine_args, link_whole: cpu_kernels, link_with: module_loader, dependencies: core_dep),
  dependencies: core_dep)
