example_dep = declare_dependency(compile_args:
  '-DSINEW_EXAMPLE_MODELINFO="@0@"'.format(meson.project_source_root() / 'docs' / 'cpm_model.modelinfo'))

test_programs += {
  'name': 'accuracy',
  'sources': files('coco.cpp', 'coco_test.cpp', 'photos_test.cpp', 'videos_test.cpp'),
  'dependencies': [pipeline_dep, json_dep, example_dep, dependency('gdk-pixbuf-2.0', include_type: 'system')],
  'depends': plugin,
}
