test_programs += {'name': 'motion', 'sources': files('rules_test.cpp')}
if mosquitto_dep.found()
  test_programs += {'name': 'mqtt', 'sources': files('mqtt_test.cpp'), 'dependencies': mosquitto_dep, 'depends': gpu_modules}
endif
