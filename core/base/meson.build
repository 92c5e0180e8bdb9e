core_sources += files('file.cpp')
