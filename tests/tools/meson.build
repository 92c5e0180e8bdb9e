test_programs += {
  'name': 'command',
  'sources': files('command_test.cpp'),
  'dependencies': declare_dependency(compile_args: [
    '-DSINEW_TOOL="@0@"'.format(sinew_tool.full_path()),
    '-DSINEW_STAND_IN_FOLDER="@0@"'.format(stand_in_folder),
  ]),
  'depends': [sinew_tool, gpu_modules, stand_ins],
}
test_programs += {
  'name': 'one-command',
  'sources': files('fetch_test.cpp', 'json_test.cpp',
    'program.cpp', 'public_name_test.cpp', 'web_server.cpp', '../../tools/terminal/public_name.cpp'),
  'dependencies': [pipeline_dep, archive_writer_dep, declare_dependency(compile_args: [
    '-DSINEW_TOOL="@0@"'.format(sinew_tool.full_path()),
    '-DSINEW_TOOL_REGISTRY="@0@"'.format(meson.current_build_dir() / 'registry.bin'),
  ])],
  'depends': [sinew_tool, plugin],
}
test_programs += {
  'name': 'pose-command',
  'sources': files('pose_faults_test.cpp', 'pose_formats_test.cpp', 'pose_look_ahead_test.cpp',
    'pose_outputs_test.cpp', 'pose_photos_test.cpp', 'pose_test.cpp',
    'pose_videos_test.cpp', 'program.cpp', 'web_server.cpp'),
  'dependencies': [pipeline_dep, dependency('libjpeg'), dependency('zlib'), declare_dependency(compile_args: [
    '-DSINEW_TOOL="@0@"'.format(sinew_tool.full_path()),
    '-DSINEW_TOOL_REGISTRY="@0@"'.format(meson.current_build_dir() / 'pose-registry.bin'),
  ])],
  'depends': [sinew_tool, plugin],
}
