# configurations.cpp lists the back ends that the operator table and the golden test run on.
test_programs += {
  'name': 'backends',
  'sources': files(
    'configurations.cpp',
    'cpu_test.cpp',
    'golden_test.cpp',
    'guarded_run.cpp',
    'operator_cases.cpp',
    'operators_test.cpp',
    '../core/compile/random_graph.cpp',
  ) + allocation_counter,
}
