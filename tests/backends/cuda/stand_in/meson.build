# Stand-ins for NVIDIA's libraries, under their names. They are never installed.
stand_in_folder = meson.current_build_dir()
foreach header : ['builtins.h', 'kernel_abi.h']
  configure_file(input: header, output: header, copy: true)
endforeach

stand_in_options = {
  'include_directories': [root_include, include_directories('include')],
  'dependencies': [glib_dep, cpp.find_library('dl', required: false)],
  # They have no sanitizer. If they called a test program's copy of an inline function, ThreadSanitizer would see
  # its reads and writes, but not the guards around them.
  'link_args': '-Wl,-Bsymbolic-functions',
  'override_options': test_options,
}
stand_in_driver = shared_library('cuda',
  'contexts.cpp', 'heap.cpp', 'memory.cpp', 'modules.cpp', 'streams.cpp', 'textures.cpp', 'unsupported.c',
  # Every thread of every kernel passes through this file, so it is optimised.
  link_with: static_library('stand-in-threads', 'threads.cpp', include_directories: root_include),
  soversion: '1', kwargs: stand_in_options)
stand_in_nvmm_dep = declare_dependency(
  link_with: shared_library('nvbufsurface', 'nvbufsurface.cpp', link_with: stand_in_driver, kwargs: stand_in_options),
  include_directories: include_directories('include'))
stand_ins = [
  stand_in_driver,
  shared_library('nvrtc', 'nvrtc.cpp', soversion: '13', kwargs: stand_in_options),
  shared_library('nvcuvid', 'unsupported.c', soversion: '1', c_args: '-DNVCUVID'),
]

cuda_test_dep = declare_dependency(
  link_with: static_library('cuda-test-support', '../support.cpp',
    cpp_args: '-DSINEW_STAND_IN_FOLDER="@0@"'.format(stand_in_folder),
    dependencies: test_support_dep, override_options: test_options))
