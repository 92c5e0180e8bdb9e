#pragma once

#include <GLES3/gl31.h>
#include <gst/gl/gl.h>

#include <exception>
#include <functional>

#include "core/base/error.h"
#include "gst-plugins/base/handles.h"

namespace sinew::gst::gl {

// OpenGL 4.3 has all of these under the same names as OpenGL ES 3.1.
// clang-format off
#define SINEW_GL_FUNCTIONS(X) \
  X(glActiveTexture) X(glAttachShader) X(glBindBuffer) X(glBindBufferBase) X(glBindBufferRange) \
  X(glBindFramebuffer) X(glBindTexture) X(glBufferData) X(glCompileShader) X(glCopyBufferSubData) \
  X(glCopyTexSubImage2D) X(glCreateProgram) X(glCreateShader) X(glDeleteBuffers) X(glDeleteFramebuffers) \
  X(glDeleteProgram) X(glDeleteShader) X(glDispatchCompute) X(glFramebufferTexture2D) X(glGenBuffers) \
  X(glGenFramebuffers) X(glGetError) X(glGetProgramiv) X(glGetProgramInfoLog) X(glGetShaderInfoLog) \
  X(glGetString) X(glLinkProgram) X(glMapBufferRange) X(glMemoryBarrier) X(glPixelStorei) X(glReadPixels) \
  X(glShaderSource) X(glTexSubImage2D) X(glUnmapBuffer) X(glUseProgram)
// clang-format on

/// A context of GStreamer's, with its functions. Only its own thread may call those.
class Context {
 public:
  explicit Context(GstGLContext* context) : context_(GST_GL_CONTEXT(gst_object_ref(context))) {
    gst_gl_context_thread_add(
        context, [](GstGLContext*, gpointer self) { static_cast<Context*>(self)->find_functions(); }, this);
  }

  GstGLContext* get() const { return context_.get(); }
  bool is_es() const { return gst_gl_context_get_gl_api(get()) & GST_GL_API_GLES2; }
  bool has_compute_shaders() const {
    return is_es() ? gst_gl_context_check_gl_version(get(), GST_GL_API_GLES2, 3, 1)
                   : gst_gl_context_check_gl_version(get(), gst_gl_context_get_gl_api(get()), 4, 3);
  }

  /// Runs the work on the context's thread, and waits. Gives what it threw, or else OpenGL's error, or null.
  std::exception_ptr attempt(const std::function<void()>& work) const {
    std::exception_ptr error;
    std::function<void()> guarded = [&] {
      try {
        glGetError();  // An earlier one is some other element's.
        work();
        if (const GLenum code = glGetError()) fail(ErrorKind::Device, "OpenGL has failed with error ", code);
      } catch (const std::exception&) {
        error = std::current_exception();
      }
    };
    gst_gl_context_thread_add(
        get(), [](GstGLContext*, gpointer job) { (*static_cast<std::function<void()>*>(job))(); }, &guarded);
    return error;
  }

  void run(const std::function<void()>& work) const {
    if (const std::exception_ptr error = attempt(work)) std::rethrow_exception(error);
  }

#define SINEW_DECLARE(name) decltype(&::name) name = nullptr;
  SINEW_GL_FUNCTIONS(SINEW_DECLARE)
#undef SINEW_DECLARE

 private:
  void find_functions() {
#define SINEW_FIND(name) \
  name = reinterpret_cast<decltype(name)>(gst_gl_context_get_proc_address(get(), #name));
    SINEW_GL_FUNCTIONS(SINEW_FIND)
#undef SINEW_FIND
  }

  Object<GstGLContext> context_;
};

}  // namespace sinew::gst::gl
