test_support_sources = files(
  'data.cpp',
  'graph_builder.cpp',
  'instrumentation.cpp',
  'onnx_writer.cpp',
  'process.cpp',
)
test_support_dep = declare_dependency(
  link_with: static_library('sinew-test-support', test_support_sources,
    dependencies: [engine_dep, gtest_dep], override_options: test_options),
  dependencies: [engine_dep, gtest_dep, gmock_dep])

# For tests that run pipelines, which also need 'depends': plugin.
pipeline_deps = [gst_links_dep, test_support_dep, dependency('gstreamer-app-1.0', include_type: 'system')]
pipeline_dep = declare_dependency(
  link_with: static_library('sinew-test-pipeline', 'markers.cpp', 'pipeline.cpp',
    cpp_args: [
      '-DSINEW_PLUGIN_FOLDER="@0@"'.format(plugin_folder),
      '-DSINEW_TEST_REGISTRY="@0@"'.format(meson.current_build_dir() / 'registry.bin'),
    ],
    dependencies: pipeline_deps, override_options: test_options),
  dependencies: pipeline_deps)

# Not in the library, because it replaces operator new in any program that links it.
allocation_counter = files('allocations.cpp')

archive_writer_dep = declare_dependency(
  link_with: static_library('sinew-test-archive', 'archive_writer.cpp',
    dependencies: engine_dep, override_options: test_options))

# For tests that run scripts or read docs.
folders_dep = declare_dependency(compile_args: [
  '-DSINEW_SOURCE_FOLDER="@0@"'.format(meson.project_source_root()),
  '-DSINEW_BUILD_FOLDER="@0@"'.format(meson.project_build_root()),
])
