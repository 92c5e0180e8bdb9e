gtest_dep = dependency('gtest', main: true, include_type: 'system')
gmock_dep = dependency('gmock', include_type: 'system')

# Tests spend their time in the libraries, so optimising them would only slow the build.
test_options = unity + ['optimization=0']
# Without the whole set of data, scripts/test fetches the part that is public.
whole_data = meson.project_source_root() / '..' / 'shared' / 'data'
test_env = environment({
  'SINEW_TEST_DATA': import('fs').is_dir(whole_data) ? whole_data : meson.project_source_root() / 'build' / 'test-data',
  # Otherwise PoCL compiles each kernel a second time, at its first launch.
  'POCL_WORK_GROUP_SPECIALIZATION': '0',
  # PoCL settles on a folder once, and some tests point XDG_CACHE_HOME at one that they then remove.
  'POCL_CACHE_DIR': meson.current_build_dir() / 'cache' / 'pocl',
  'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
  # Blocks in these two caches would count as in use, in the tests that watch the heap.
  'GLIBC_TUNABLES': 'glibc.malloc.tcache_count=0',
  'G_SLICE': 'always-malloc',
})

subdir('support')
subdir('sanitizers')

# A folder adds {'name', 'sources'} and, where it needs them, 'dependencies' and 'depends'.
test_programs = []
subdir('core/base')
subdir('core/model')
subdir('core/compile')
subdir('core/runtime')
subdir('core/image')
subdir('core/pose')
subdir('core/motion')
subdir('core/stream')
subdir('fuzz')
subdir('backends')
subdir('core/export')
subdir('engine')
subdir('gst-plugins')
subdir('accuracy')
subdir('tools')
subdir('pipelines')
subdir('packages')
subdir('scripts')
if get_option('python') != ''
  subdir('python')
endif

foreach program : test_programs
  test(program['name'],
    executable(program['name'] + '-test', program['sources'],
      dependencies: [test_support_dep, program.get('dependencies', [])],
      override_options: test_options),
    depends: program.get('depends', []),
    env: test_env,
    protocol: 'gtest',
    timeout: 900)
endforeach
