tool_sources = files(
  'bench.cpp',
  'command_line.cpp',
  'devices.cpp',
  'inspect.cpp',
  'main.cpp',
  'model_options.cpp',
  'report.cpp',
  'run.cpp',
)
# The commands spend their time in the libraries, and the JSON library is slow to optimise.
sinew_tool = executable('sinew', tool_sources,
  dependencies: [engine_dep],
  override_options: ['optimization=0'],
  install: true)
