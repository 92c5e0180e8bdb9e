engine_test_sources = files('plan_test.cpp', 'tracker_test.cpp', 'header_test.c')
engine_test_deps = [sinew_engine_dep, pipeline_dep]
engine_test_needs = [plugin, gpu_modules]
if have_vulkan and have_opencl
  render_loop = executable('render-loop', '../../pipelines/render-loop/render_loop.cpp',
    dependencies: [sinew_engine_dep, vulkan_dep])
  engine_test_sources += files('own_device_test.cpp')
  engine_test_deps += [backend_suite_dep, opencl_dep, declare_dependency(compile_args: [
    '-DSINEW_RENDER_LOOP="@0@"'.format(render_loop.full_path()),
  ])]
  engine_test_needs += [render_loop, stand_ins]
endif

test_programs += {
  'name': 'engine',
  'sources': engine_test_sources,
  'dependencies': engine_test_deps,
  'depends': engine_test_needs,
}
