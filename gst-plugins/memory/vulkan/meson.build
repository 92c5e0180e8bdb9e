gst_vulkan_dep = dependency('gstreamer-vulkan-1.0', required: get_option('vulkan'), include_type: 'system')
have_vulkan_frames = have_vulkan and gst_vulkan_dep.found()

if have_vulkan_frames
  gpu_modules += shared_module('sinew-vulkan-frames', 'image_use.cpp', 'shared_queue.cpp', 'vulkan_frames.cpp',
    dependencies: [engine_dep, gst_deps, gst_vulkan_dep, vulkan_dep],
    kwargs: gpu_module_options)
endif
