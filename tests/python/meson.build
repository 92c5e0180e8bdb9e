python_test_env = test_env
python_test_env.set('PYTHONPATH', python_root)
python_test_env.set('PYTHONDONTWRITEBYTECODE', '1')
python_test_env.set('GST_PLUGIN_PATH', meson.project_build_root() / 'gst-plugins')
python_test_env.set('GST_REGISTRY', meson.current_build_dir() / 'registry.bin')

test('python', python,
  args: ['-m', 'pytest', '-p', 'no:cacheprovider', '--junitxml=python.xml', meson.current_source_dir()],
  workdir: meson.project_build_root(),
  depends: [python_package, plugin, gpu_modules],
  env: python_test_env,
  timeout: 900)
