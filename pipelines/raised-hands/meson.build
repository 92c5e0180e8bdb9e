project('raised-hands', 'cpp', default_options: ['cpp_std=c++20', 'buildtype=release'])

# Takes an installed Sinew, or else builds the one in subprojects/.
sinew_dep = dependency('sinew-1.0', fallback: 'sinew')
executable('raised-hands', 'main.cpp', dependencies: sinew_dep, install: true)
