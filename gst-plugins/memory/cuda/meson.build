cuda_frames_dep = declare_dependency(link_with: cuda_frame_access, dependencies: [cuda_deps, gst_deps])

gpu_modules += shared_module('sinew-cuda-frames', 'cuda_memory.cpp',
  dependencies: cuda_frames_dep,
  kwargs: gpu_module_options)

# NVIDIA's header cannot be shipped and differs between releases, so this is built against the device's own.
nvmm_sources = files('nvmm.cpp')
deepstream = '/opt/nvidia/deepstream/deepstream'
nvmm_includes = ['-isystem/usr/src/jetson_multimedia_api/include', '-isystem' + deepstream / 'sources/includes']
nvmm_dep = cpp.find_library('nvbufsurface',
  dirs: ['/usr/lib/aarch64-linux-gnu/nvidia', '/usr/lib/aarch64-linux-gnu/tegra', deepstream / 'lib'],
  required: get_option('nvmm'))

if nvmm_dep.found() and cpp.has_header('nvbufsurface.h', args: nvmm_includes, required: get_option('nvmm'))
  gpu_modules += shared_module('sinew-cuda-nvmm', nvmm_sources,
    cpp_args: nvmm_includes,
    dependencies: [cuda_frames_dep, nvmm_dep],
    kwargs: gpu_module_options)
endif
