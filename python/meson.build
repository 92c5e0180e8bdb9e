python = import('python').find_installation(get_option('python'))
# Ubuntu 22.04's Meson gives a wrong path for these.
python_headers = run_command(python, '-c', 'import sysconfig; print(sysconfig.get_path("include"))',
  check: true).stdout().strip()
nanobind_headers = run_command(python, '-m', 'nanobind', '--include_dir', check: true).stdout().strip()

# In its split mode nanobind is only headers, and the module keeps to the stable ABI of Python 3.10.
nanobind_dep = declare_dependency(compile_args: [
  '-DPy_LIMITED_API=0x030A0000',
  '-DNB_BACKEND_MODULE=nanobind_backend',
  '-DNB_BACKEND_PYPI=nanobind-backend',
  '-isystem' + python_headers,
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
