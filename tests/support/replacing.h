#pragma once

#include <dlfcn.h>

// For test programs that replace functions of a driver's loader. They are linked with -rdynamic.

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))
#define EXPORTED extern "C" [[gnu::visibility("default")]]
