test_programs += {
  'name': 'scripts',
  'sources': files('check_folders_test.cpp'),
  'dependencies': declare_dependency(
    compile_args: '-DSINEW_CHECK_FOLDERS="@0@"'.format(meson.project_source_root() / 'scripts' / 'check-folders.py')),
}
