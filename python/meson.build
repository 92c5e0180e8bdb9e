python = import('python').find_installation(get_option('python'))
nanobind_headers = run_command(python, '-m', 'nanobind', '--include_dir', check: true).stdout().strip()

# In its split mode nanobind is only headers, and the module keeps to the stable ABI of Python 3.10.
nanobind_dep = declare_dependency(compile_args: [
  '-DPy_LIMITED_API=0x030A0000',
  '-DNB_BACKEND_MODULE=nanobind_backend',
  '-DNB_BACKEND_PYPI=nanobind-backend',
  '-isystem' + python.get_path('include'),
  '-isystem' + nanobind_headers,
  '-fno-strict-aliasing',
])

native_sources = files(
  'native/drawing.cpp',
  'native/fetching.cpp',
  'native/model.cpp',
  'native/module.cpp',
  'native/motion.cpp',
  'native/people.cpp',
  'native/sessions.cpp',
  'native/stream.cpp',
  'native/threads.cpp',
  'native/tracking.cpp',
  'native/values.cpp',
  '../tools/fetch/client_settings.cpp',
  '../tools/fetch/fetcher.cpp',
  '../tools/fetch/packages.cpp',
  '../tools/terminal/public_name.cpp',
)
python_root = meson.current_build_dir()
subdir('sinew')
