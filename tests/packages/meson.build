test_programs += {
  'name': 'packages',
  'sources': files('packages_test.cpp'),
  'dependencies': [pipeline_dep, folders_dep],
  'depends': [plugin, sinew_tool, api_library, api_typelib, engine_library, gpu_modules],
}
