core_sources += files('file_bytes.cpp', 'quota.cpp')
