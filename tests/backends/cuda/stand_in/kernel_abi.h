#pragma once

// Between the stand-in driver and a kernel built as host code. Kernels include it, so it includes nothing.

namespace sinew::stand_in {

struct Index {
  unsigned x, y, z;
};

/// What a texture object points to. Each channel is one byte.
struct Texels {
  const unsigned char* data;
  int width, height, channels, stride;
};

struct Argument {
  enum { Pointer, Texture, Value } type;
  /// The alignment of what a pointer points to, or the size of a value.
  unsigned bytes;
};

enum class Scope { Warp, Block };

struct Kernel {
  int argument_count;
  Argument arguments[20];
  /// Runs one thread.
  void (*run)(void* const* arguments);

  // The driver sets these.
  Index thread, block;
  void (*wait)(Scope scope);
  void (*fault)(const char* what);
};

}  // namespace sinew::stand_in
