# The whole package is put in the build folder too, so PYTHONPATH=build/python imports it.
package_folder = python.get_install_dir(pure: false, subdir: 'sinew')

python_package = [shared_module('_native', native_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  dependencies: [engine_dep, nanobind_dep],
  override_options: unity + ['optimization=s'],
  install: get_option('wheel'),
  install_dir: package_folder,
  # meson-python moves what belongs in the library folder to there.
  install_rpath: '$ORIGIN/../.sinew.mesonpy.libs/sinew')]

foreach name : [
  '__init__.py',
  '_download.py',
  '_drawing.py',
  '_errors.py',
  '_fetching.py',
  '_images.py',
  '_model.py',
  '_native.pyi',
  '_opening.py',
  '_people.py',
  '_rules.py',
  '_settings.py',
  '_tracking.py',
  'py.typed',
]
  python_package += custom_target(name,
    input: name,
    output: name,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    build_by_default: true,
    install: get_option('wheel'),
    install_dir: package_folder)
endforeach

alias_target('python-package', python_package, gpu_modules)
