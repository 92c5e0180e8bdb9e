test_support_sources = files(
  'data.cpp',
  'graph_builder.cpp',
  'onnx_writer.cpp',
)
test_support_dep = declare_dependency(
  link_with: static_library('sinew-test-support', test_support_sources,
    dependencies: [engine_dep, gtest_dep], override_options: test_options),
  dependencies: [engine_dep, gtest_dep, gmock_dep])
