project('sinew', 'c', 'cpp',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 0.61',
  default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=2', 'debug=false'])

cpp = meson.get_compiler('cpp')
add_project_arguments(
  '-DSINEW_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72',
  '-Wno-missing-field-initializers',
  '-fvisibility=hidden',
  '-fvisibility-inlines-hidden',
  '-ffunction-sections',
  '-fno-math-errno',
  language: 'cpp')
add_project_link_arguments('-Wl,--gc-sections', language: 'cpp')

# As a subproject, Sinew gets its parent's options.
if not get_option('cpp_std').endswith('++20')
  add_project_arguments('-std=c++20', language: 'cpp')
endif
if meson.is_subproject() and get_option('optimization') in ['0', 'g']
  warning('Sinew is many times slower without optimisation. Configure with --buildtype=debugoptimized or release.')
endif

# The engine's own code is called from outside the library that holds it.
engine_args = ['-fvisibility=default', '-fno-semantic-interposition']

# A target's files are compiled several at a time, which takes a third of the time. So a name that is private to a
# file must also be unique in its target.
unity = ['unity=on', 'unity_size=16']

root_include = include_directories('.')
glib_dep = dependency('glib-2.0', version: '>= 2.72', include_type: 'system')
highway_dep = dependency('libhwy', version: '>= 1.0', include_type: 'system')
json_dep = dependency('nlohmann_json', include_type: 'system')
threads_dep = dependency('threads')

subdir('core')
subdir('shaders')
subdir('backends')

# scripts/test-gstreamer compiles only what depends on GStreamer, and takes the rest from another build.
engine_from = get_option('engine_from')
if engine_from != ''
  engine_dep = declare_dependency(
    link_args: [engine_from / 'backends/libsinew-private.so', '-Wl,-rpath,' + engine_from / 'backends'],
    dependencies: core_dep)
endif

if get_option('python') != ''
  subdir('python')
endif
if get_option('wheel')
  subdir_done()
endif

subdir('engine')
if get_option('gstreamer')
  subdir('gst-plugins')
  subdir('tools')
  if get_option('tests') and not meson.is_subproject()
    subdir('bench')
    subdir('tests')
  endif
endif
