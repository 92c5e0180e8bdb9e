test_programs += {
  'name': 'compile',
  'sources': files(
    'fixed_batch_test.cpp', 'limits_test.cpp', 'passes_test.cpp', 'plan_test.cpp',
    'random_graph.cpp', 'random_graph_test.cpp'),
  'dependencies': declare_dependency(compile_args: '-DSINEW_TOOL="@0@"'.format(sinew_tool.full_path())),
  'depends': sinew_tool,
}
