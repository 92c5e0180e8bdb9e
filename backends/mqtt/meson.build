mosquitto_dep = dependency('libmosquitto', version: '>= 2.0', required: get_option('mqtt'), include_type: 'system')

if mosquitto_dep.found()
  gpu_modules += shared_module('sinew-mqtt', 'address.cpp', 'client.cpp', 'target.cpp',
    dependencies: [engine_dep, mosquitto_dep],
    kwargs: gpu_module_options)
endif
