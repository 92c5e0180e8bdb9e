gst_gl_dep = dependency('gstreamer-gl-1.0', required: get_option('gl'), include_type: 'system')
have_gl_frames = gst_gl_dep.found() and cpp.has_header('GLES3/gl31.h', required: get_option('gl'))

if have_gl_frames
  gpu_modules += shared_module('sinew-gl-frames', 'device.cpp', 'gl_frames.cpp',
    dependencies: [engine_dep, gst_deps, gst_gl_dep],
    kwargs: gpu_module_options)
endif
