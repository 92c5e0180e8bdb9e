test_programs += {
  'name': 'compile',
  'sources': files('passes_test.cpp', 'plan_test.cpp', 'random_graph.cpp', 'random_graph_test.cpp'),
}
