core_sources += files(
  'cascade.cpp',
  'frame_clock.cpp',
  'part_stages.cpp',
  'planner.cpp',
  'session_pool.cpp',
  'settings.cpp',
  'stage.cpp',
  'stage_plan.cpp',
)
