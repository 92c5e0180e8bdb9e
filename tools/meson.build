archive_dep = dependency('libarchive', include_type: 'system')
curl_dep = dependency('libcurl', include_type: 'system')

tool_sources = files(
  'bench.cpp',
  'command_line.cpp',
  'devices.cpp',
  'fetch.cpp',
  'fetch/client_settings.cpp',
  'fetch/download.cpp',
  'fetch/fetcher.cpp',
  'fetch/packages.cpp',
  'inspect.cpp',
  'main.cpp',
  'model_options.cpp',
  'progress.cpp',
  'report.cpp',
  'run.cpp',
)
# The commands spend their time in the libraries, and the JSON library is slow to optimise.
sinew_tool = executable('sinew', tool_sources,
  dependencies: [engine_dep, archive_dep, curl_dep],
  override_options: ['optimization=0'],
  install: true)
