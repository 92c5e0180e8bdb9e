api_header = files('sinew/sinew.h')
api_library = shared_library('sinew-1.0', 'poses.cpp', 'tensors.cpp', 'want.cpp',
  dependencies: gst_links_dep,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  override_options: unity,
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN/sinew')
install_headers(api_header, subdir: 'sinew-1.0' / 'sinew')

sinew_dep = declare_dependency(link_with: api_library, include_directories: '.', dependencies: gst_deps[0])
meson.override_dependency('sinew-1.0', sinew_dep)
import('pkgconfig').generate(
  name: 'sinew-1.0',
  description: 'Reads the poses, masks and tensors that Sinew\'s GStreamer elements put on buffers',
  libraries: ['-L${libdir}', '-lsinew-1.0'],
  requires: 'gstreamer-1.0',
  subdirs: 'sinew-1.0')

api_typelib = []
if find_program('g-ir-scanner', required: get_option('introspection')).found()
  api_typelib = import('gnome').generate_gir(api_library,
    sources: api_header,
    namespace: 'Sinew',
    nsversion: '1.0',
    includes: 'Gst-1.0',
    header: 'sinew/sinew.h',
    export_packages: 'sinew-1.0',
    extra_args: '--quiet',
    install: true)
endif
