curl_dep = dependency('libcurl', include_type: 'system')

subdir('pose')

tool_sources = pose_sources + files(
  'bench.cpp',
  'bench_memory.cpp',
  'devices.cpp',
  'export.cpp',
  'fetch.cpp',
  'fetch/client_settings.cpp',
  'fetch/curl.cpp',
  'fetch/fetcher.cpp',
  'fetch/packages.cpp',
  'inspect.cpp',
  'main.cpp',
  'model_options.cpp',
  'originals.cpp',
  'pose.cpp',
  'profile.cpp',
  'terminal/public_name.cpp',
  'run.cpp',
  'terminal/command_line.cpp',
  'terminal/progress.cpp',
  'terminal/report.cpp',
  'tune.cpp',
)
# The commands spend their time in the libraries, so they are built for size.
sinew_tool = executable('sinew', tool_sources,
  cpp_args: '-DSINEW_PLUGIN_INSTALL_FOLDER="@0@"'.format(
    '..' / get_option('libdir') / 'gstreamer-1.0'),
  dependencies: [engine_dep, pose_deps, curl_dep],
  override_options: unity + ['optimization=s'],
  install: true,
  install_rpath: '$ORIGIN/..' / private_folder)

# All that a user needs, without the tests.
alias_target('product', sinew_tool, plugin, gpu_modules)
# All that the demo needs on a machine without a GPU.
alias_target('cpu-product', sinew_tool, plugin)
