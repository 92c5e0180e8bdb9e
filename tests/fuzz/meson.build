fuzz_sources = files(
  'bundle.cpp',
  'graph_decoder.cpp',
  'modelinfo.cpp',
  'models.cpp',
  'npy.cpp',
  'onnx.cpp',
  'planner.cpp',
  'targets.cpp',
  'tflite.cpp',
)
fuzz_deps = [
  model_writers_dep,
  test_support_dep,
]
fuzz_dep = declare_dependency(
  link_with: static_library('sinew-fuzz-targets', fuzz_sources, dependencies: fuzz_deps, override_options: test_options),
  dependencies: fuzz_deps)

test_programs += {'name': 'fuzz', 'sources': files('fuzz_test.cpp'), 'dependencies': [fuzz_dep, folders_dep]}

# scripts/fuzz builds it, with clang.
executable('sinew-fuzz', 'libfuzzer.cpp',
  dependencies: fuzz_dep, link_args: '-fsanitize=fuzzer', build_by_default: false)
