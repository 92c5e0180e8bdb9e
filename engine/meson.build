engine_sources = files('cuda.cpp', 'device.cpp', 'plan.cpp', 'tracker.cpp')
engine_headers = files('sinew/engine.h', 'sinew/engine-cuda.h')
# Only the headers of each GPU API, so that the library loads without any of them.
engine_gpu_headers = []
if have_vulkan
  engine_sources += files('vulkan.cpp')
  engine_headers += files('sinew/engine-vulkan.h')
  engine_gpu_headers += vulkan_dep.partial_dependency(compile_args: true, includes: true)
endif
if have_opencl
  engine_sources += files('opencl.cpp')
  engine_headers += files('sinew/engine-opencl.h')
  engine_gpu_headers += opencl_dep.partial_dependency(compile_args: true, includes: true)
endif

engine_library = shared_library('sinew-engine-1.0', engine_sources,
  dependencies: [engine_dep, engine_gpu_headers, cpp.find_library('dl', required: false)],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  cpp_args: cpp.get_supported_arguments('-Wno-subobject-linkage'), # GCC takes a file within a unity file for a header.
  override_options: unity,
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN/sinew')
install_headers(engine_headers, subdir: 'sinew-1.0' / 'sinew')

sinew_engine_dep = declare_dependency(link_with: engine_library, include_directories: '.')
meson.override_dependency('sinew-engine-1.0', sinew_engine_dep)
import('pkgconfig').generate(
  name: 'sinew-engine-1.0',
  description: 'Runs models and tracks poses in an application\'s own render loop, without GStreamer',
  libraries: ['-L${libdir}', '-lsinew-engine-1.0'],
  subdirs: 'sinew-1.0')
