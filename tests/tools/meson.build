test_programs += {
  'name': 'command',
  'sources': files('command_test.cpp'),
  'dependencies': declare_dependency(compile_args: '-DSINEW_TOOL="@0@"'.format(sinew_tool.full_path())),
  'depends': [sinew_tool, gpu_modules],
}
