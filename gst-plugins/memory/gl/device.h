#pragma once

#include "backends/gpu/device.h"
#include "gst-plugins/memory/gl/context.h"

namespace sinew::gst::gl {

/// A texture that someone else owns.
struct Texture final : gpu::Texture {
  explicit Texture(GLuint name) : name(name) {}
  GLuint name;
};

/// Runs the frame kernels, and no inference, as compute shaders. Native commands run on the context's thread.
std::shared_ptr<gpu::Device> make_device(std::shared_ptr<const Context> context);

/// For a buffer of that device.
GLuint name_of(const gpu::Buffer& buffer);

}  // namespace sinew::gst::gl
