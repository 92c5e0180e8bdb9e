gst_deps = [
  dependency('gstreamer-allocators-1.0', version: '>= 1.20', include_type: 'system'),
  dependency('gstreamer-1.0', version: '>= 1.20', include_type: 'system'),
  dependency('gstreamer-video-1.0', version: '>= 1.20', include_type: 'system'),
]

gst_analytics_dep = dependency('gstreamer-analytics-1.0', required: get_option('analytics'), include_type: 'system')
if gst_analytics_dep.found()
  gst_analytics_dep = declare_dependency(compile_args: '-DSINEW_HAVE_ANALYTICS', dependencies: gst_analytics_dep)
endif

# What elements put on frames and say to each other. Applications and tests read it too.
gst_links_dep = declare_dependency(
  link_with: static_library('sinew-gst-links',
    'links/metas.cpp',
    'links/needs.cpp',
    'links/neighbours.cpp',
    dependencies: [engine_dep, gst_deps], override_options: unity),
  dependencies: [engine_dep, gst_deps])

plugin_sources = files(
  'element/element.cpp',
  'element/frame_labeller.cpp',
  'element/json_lines.cpp',
  'element/property.cpp',
  'infer.cpp',
  'inference/cascade_element.cpp',
  'inference/foreign_parser.cpp',
  'inference/frame_reader.cpp',
  'inference/infer_caps.cpp',
  'inference/output_queue.cpp',
  'inference/pose_publisher.cpp',
  'inference/properties.cpp',
  'inference/stats.cpp',
  'inference/tensor_filter.cpp',
  'interop/decoders.cpp',
  'interop/nnstreamer.cpp',
  'interop/people.cpp',
  'interop/regions.cpp',
  'interop/tensors.cpp',
  'memory/claimed_frame.cpp',
  'memory/device_memory.cpp',
  'memory/format_converter.cpp',
  'memory/frame_memory.cpp',
  'memory/frame_use.cpp',
  'memory/mapped_allocator.cpp',
  'memory/system_memory.cpp',
  'plugin.cpp',
  'posedetect.cpp',
  'poseevents.cpp',
  'posejson.cpp',
  'poseoverlay.cpp',
  'poseparse.cpp',
  'tensorconvert.cpp',
  'tensorjson.cpp',
  'tensorvideo.cpp',
  'video/mapped_frame.cpp',
  'video/video_format.cpp',
  'video/video_stream.cpp',
)

plugin = shared_library('gstsinew', plugin_sources,
  dependencies: [engine_dep, gst_links_dep, gst_analytics_dep],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  override_options: unity,
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: '$ORIGIN/../sinew')

# A kind of GPU memory is a module, so that the plugin needs none of its libraries.
subdir('memory/cuda')
subdir('memory/gl')
subdir('memory/vulkan')

plugin_folder = meson.current_build_dir()
plugin_env = environment()
plugin_env.prepend('GST_PLUGIN_PATH', plugin_folder)
meson.add_devenv(plugin_env)

subdir('api')
