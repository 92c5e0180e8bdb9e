test_programs += {
  'name': 'elements',
  'sources': files('branches_test.cpp', 'flow_test.cpp', 'frames_test.cpp', 'incidents_test.cpp', 'needs_test.cpp',
    'reports_test.cpp'),
  'dependencies': pipeline_dep,
  'depends': plugin,
}
test_programs += {
  'name': 'events',
  'sources': files('events_test.cpp'),
  'dependencies': pipeline_dep,
  'depends': [plugin, gpu_modules],
}
test_programs += {
  'name': 'api',
  'sources': files('api_test.cpp', 'interop_test.cpp'),
  'dependencies': [pipeline_dep, sinew_dep, gst_analytics_dep],
  'depends': plugin,
}
test_programs += {
  'name': 'posedetect',
  'sources': files('posedetect_test.cpp'),
  'dependencies': [pipeline_dep, archive_writer_dep],
  'depends': plugin,
}
test_programs += {
  'name': 'embedding',
  'sources': files('cameras_test.cpp', 'docs_test.cpp'),
  'dependencies': [pipeline_dep, folders_dep],
  'depends': plugin,
}

# memory/rig.cpp lists the back ends and kinds of memory that these run on. A missing one fails them.
memory_test_sources = files('memory/decoders_test.cpp', 'memory/memory_test.cpp', 'memory/rig.cpp')
memory_test_deps = [pipeline_dep]
if have_vulkan
  memory_test_sources += files('memory/vulkan_test.cpp')
  memory_test_deps += declare_dependency(
    link_args: '-Wl,--export-dynamic-symbol=vk*',
    dependencies: vulkan_dep.partial_dependency(compile_args: true, includes: true))
endif
if have_vulkan_frames
  memory_test_deps += declare_dependency(
    compile_args: '-DSINEW_HAVE_VULKAN_FRAMES',
    dependencies: gst_vulkan_dep.partial_dependency(compile_args: true, includes: true))
endif
if have_gl_frames
  test_programs += {
    'name': 'gl',
    'sources': files('memory/gl_test.cpp'),
    'dependencies': pipeline_dep,
    'depends': [plugin, gpu_modules],
  }
endif
test_programs += {
  'name': 'memory',
  'sources': memory_test_sources,
  'dependencies': memory_test_deps,
  'depends': [plugin, gpu_modules],
}

# NVMM's module is built here against the stand-in's header.
stand_in_nvmm = shared_module('sinew-cuda-nvmm', nvmm_sources,
  name_prefix: '',
  dependencies: [cuda_frames_dep, stand_in_nvmm_dep],
  override_options: test_options)
test_programs += {
  'name': 'cuda-elements',
  'sources': files('cuda_test.cpp'),
  'dependencies': [pipeline_dep, cuda_test_dep],
  'depends': [plugin, gpu_modules, stand_ins],
}
# It links the stand-ins, so it cannot share a program with tests that also run on a real GPU.
test_programs += {
  'name': 'nvmm',
  'sources': files('nvmm_test.cpp'),
  'dependencies': [pipeline_dep, cuda_test_dep, stand_in_nvmm_dep, declare_dependency(
    compile_args: '-DSINEW_NVMM_MODULE_FOLDER="@0@"'.format(meson.current_build_dir()))],
  'depends': [plugin, gpu_modules, stand_ins, stand_in_nvmm],
}

# faults/platform.cpp lists the back ends and kinds of memory that these run on.
platform_deps = [pipeline_dep, cuda_test_dep, stand_in_nvmm_dep]
platform_args = ['-DSINEW_NVMM_MODULE_FOLDER="@0@"'.format(meson.current_build_dir())]
if have_vulkan_frames
  platform_deps += [gst_vulkan_dep, vulkan_dep]
  platform_args += '-DSINEW_HAVE_VULKAN_FRAMES'
endif
platform_dep = declare_dependency(
  link_with: static_library('sinew-test-platforms', 'faults/frame_store.cpp', 'faults/platform.cpp',
    cpp_args: platform_args, dependencies: platform_deps, override_options: test_options),
  dependencies: platform_deps)
test_programs += {
  'name': 'faults',
  'sources': files('faults/pictures_test.cpp', 'faults/streams_test.cpp', '../core/image/frame.cpp'),
  'dependencies': platform_dep,
  'depends': [plugin, gpu_modules, stand_ins, stand_in_nvmm],
}
test_programs += {
  'name': 'stress',
  'sources': files('faults/stress_test.cpp'),
  'dependencies': platform_dep,
  'depends': [plugin, gpu_modules, stand_ins, stand_in_nvmm],
}
