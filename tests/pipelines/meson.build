raised_hands = executable('raised-hands', '../../pipelines/raised-hands/main.cpp',
  dependencies: sinew_dep, override_options: test_options)

test_programs += {
  'name': 'pipelines',
  'sources': files('docs_test.cpp', 'examples.cpp', 'pipelines_test.cpp', 'real_video_test.cpp'),
  'dependencies': [pipeline_dep, folders_dep, declare_dependency(compile_args: [
    '-DSINEW_API_FOLDER="@0@"'.format(plugin_folder / 'api'),
    '-DSINEW_RAISED_HANDS="@0@"'.format(raised_hands.full_path()),
  ])],
  'depends': [plugin, gpu_modules, raised_hands, sinew_tool, api_typelib, engine_test_needs],
}
