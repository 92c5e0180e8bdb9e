test_programs += {
  'name': 'export',
  'sources': files('export_test.cpp', '../compile/random_graph.cpp'),
  'dependencies': [backend_suite_dep, model_writers_dep,
    declare_dependency(compile_args: '-DSINEW_TOOL="@0@"'.format(sinew_tool.full_path()))],
  'depends': sinew_tool,
}
