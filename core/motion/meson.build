core_sources += files(
  'angles.cpp',
  'annotations.cpp',
  'borders.cpp',
  'event.cpp',
  'event_file.cpp',
  'fall.cpp',
  'privacy.cpp',
  'repetition.cpp',
  'roster.cpp',
  'rule_keys.cpp',
  'rules.cpp',
)

subdir('formats')
