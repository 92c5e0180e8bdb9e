core_sources += files('file.cpp', 'tensor.cpp', 'text.cpp')
