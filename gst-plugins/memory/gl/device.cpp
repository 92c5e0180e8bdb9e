#include "gst-plugins/memory/gl/device.h"

#include <algorithm>
#include <array>
#include <utility>
#include <variant>

// GStreamer's elements share the context, and expect to find nothing bound in it.

namespace sinew::gst::gl {
namespace {

using SharedContext = std::shared_ptr<const Context>;

class StorageBuffer final : public gpu::Buffer {
 public:
  StorageBuffer(SharedContext context, size_t bytes, GLenum usage) : gl_(std::move(context)), bytes_(bytes) {
    gl_->run([&] {
      gl_->glGenBuffers(1, &name_);
      gl_->glBindBuffer(GL_COPY_WRITE_BUFFER, name_);
      gl_->glBufferData(GL_COPY_WRITE_BUFFER, static_cast<GLsizeiptr>(bytes), nullptr, usage);
      gl_->glBindBuffer(GL_COPY_WRITE_BUFFER, 0);
    });
  }
  ~StorageBuffer() override {
    gl_->attempt([&] { gl_->glDeleteBuffers(1, &name_); });
  }

  GLuint name() const { return name_; }
  size_t size() const override { return bytes_; }

  std::byte* map(gpu::Access access) override {
    const GLbitfield flags = (access == gpu::Access::Write ? 0 : GL_MAP_READ_BIT) |
                             (access == gpu::Access::Read ? 0 : GL_MAP_WRITE_BIT);
    void* address = nullptr;
    while_bound([&] {
      address = gl_->glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, static_cast<GLsizeiptr>(bytes_), flags);
    });
    return static_cast<std::byte*>(address);
  }

  void unmap() override {
    while_bound([&] { gl_->glUnmapBuffer(GL_COPY_WRITE_BUFFER); });
  }

 private:
  void while_bound(const std::function<void()>& work) {
    gl_->run([&] {
      gl_->glBindBuffer(GL_COPY_WRITE_BUFFER, name_);
      work();
      gl_->glBindBuffer(GL_COPY_WRITE_BUFFER, 0);
    });
  }

  SharedContext gl_;
  size_t bytes_;
  GLuint name_ = 0;
};

class Program final : public gpu::Program {
 public:
  Program(SharedContext context, const std::string& file, const std::string& text) : gl_(std::move(context)) {
    const std::array lines{gl_->is_es() ? "#version 310 es\n" : "#version 430\n", text.c_str()};
    gl_->run([&] {
      const GLuint shader = gl_->glCreateShader(GL_COMPUTE_SHADER);
      gl_->glShaderSource(shader, lines.size(), lines.data(), nullptr);
      gl_->glCompileShader(shader);
      std::array<char, 4096> compiler_log{};
      gl_->glGetShaderInfoLog(shader, compiler_log.size(), nullptr, compiler_log.data());

      name_ = gl_->glCreateProgram();
      gl_->glAttachShader(name_, shader);
      gl_->glLinkProgram(name_);
      gl_->glDeleteShader(shader);
      GLint is_linked = GL_FALSE;
      gl_->glGetProgramiv(name_, GL_LINK_STATUS, &is_linked);
      if (is_linked) return;
      std::array<char, 4096> linker_log{};
      gl_->glGetProgramInfoLog(name_, linker_log.size(), nullptr, linker_log.data());
      gl_->glDeleteProgram(name_);
      fail(ErrorKind::Device, "OpenGL cannot compile ", file, ":\n", compiler_log.data(), linker_log.data());
    });
  }
  ~Program() override {
    gl_->attempt([&] { gl_->glDeleteProgram(name_); });
  }

  GLuint name() const { return name_; }
  /// OpenGL's drivers keep caches of their own.
  std::vector<std::byte> binary() const override { return {}; }

 private:
  SharedContext gl_;
  GLuint name_ = 0;
};

/// OpenGL records nothing, so a list only keeps its commands until they are submitted.
struct CommandList final : gpu::CommandList {
  void record(std::span<const gpu::Command> given) override { commands.assign(given.begin(), given.end()); }
  void play_into(void* /*native*/) override { fail(ErrorKind::Device, "OpenGL has no command buffers"); }
  std::vector<gpu::CommandTimes> times() override { return {}; }

  std::vector<gpu::Command> commands;
};

/// A context runs its commands in order, and mapping a buffer waits for those that use it. So no caller can
/// tell that the work is not complete yet.
struct Fence final : gpu::Fence {
  bool is_done() override { return true; }
  void wait() override {}
};

class Device final : public gpu::Device {
 public:
  explicit Device(SharedContext context)
      : gl_(std::move(context)), parameters_(gl_, sizeof(Parameters), GL_STREAM_DRAW) {
    traits_.backend = "gl";
    traits_.prelude = "prelude.gl";
    gl_->run([&] {
      traits_.name = reinterpret_cast<const char*>(gl_->glGetString(GL_RENDERER));
      traits_.driver = reinterpret_cast<const char*>(gl_->glGetString(GL_VERSION));
    });
  }

  const gpu::Traits& traits() const override { return traits_; }

  std::shared_ptr<gpu::Buffer> allocate(size_t bytes, gpu::Memory memory) override {
    const GLenum usage = memory == gpu::Memory::Device     ? GL_DYNAMIC_COPY
                         : memory == gpu::Memory::Readback ? GL_STREAM_READ
                                                           : GL_STREAM_DRAW;
    return std::make_shared<StorageBuffer>(gl_, bytes, usage);
  }

  std::shared_ptr<gpu::Program> build(const gpu::KernelSpec& spec, const std::string& text,
                                      std::span<const std::byte> /*binary*/) override {
    return std::make_shared<Program>(gl_, spec.file, text);
  }

  std::unique_ptr<gpu::CommandList> create_list(gpu::ListUse /*use*/) override {
    return std::make_unique<CommandList>();
  }
  std::shared_ptr<gpu::Fence> create_fence() override { return std::make_shared<Fence>(); }

  void submit(const gpu::Submission& submission) override {
    gl_->run([&] {
      for (const gpu::CommandList* list : submission.lists) {
        for (const gpu::Command& command : static_cast<const CommandList*>(list)->commands)
          std::visit([&](const auto& each) { play(each); }, command);
      }
    });
  }

 private:
  using Parameters = std::array<uint32_t, gpu::kMaxParameterWords>;

  static void play(const gpu::NativeCommand& command) { command(nullptr); }

  void play(const gpu::Copy& copy) const {
    gl_->glBindBuffer(GL_COPY_READ_BUFFER, name_of(*copy.from.buffer));
    gl_->glBindBuffer(GL_COPY_WRITE_BUFFER, name_of(*copy.to.buffer));
    gl_->glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER,
                             static_cast<GLintptr>(copy.from.offset), static_cast<GLintptr>(copy.to.offset),
                             static_cast<GLsizeiptr>(copy.from.bytes));
    gl_->glBindBuffer(GL_COPY_READ_BUFFER, 0);
    gl_->glBindBuffer(GL_COPY_WRITE_BUFFER, 0);
  }

  void play(const gpu::Dispatch& dispatch) const {
    Parameters words{};
    std::ranges::copy(dispatch.parameters, words.begin());
    gl_->glBindBufferBase(GL_UNIFORM_BUFFER, 0, parameters_.name());
    gl_->glBufferData(GL_UNIFORM_BUFFER, sizeof words, words.data(), GL_STREAM_DRAW);
    for (GLuint slot = 0; slot < dispatch.bindings.size(); ++slot) bind(slot, dispatch.bindings[slot]);
    gl_->glUseProgram(static_cast<const Program&>(*dispatch.program).name());

    gl_->glDispatchCompute(dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
    gl_->glMemoryBarrier(GL_ALL_BARRIER_BITS);

    gl_->glUseProgram(0);
    for (GLuint slot = dispatch.bindings.size(); slot-- > 0;) bind(slot, {});
    gl_->glBindBufferBase(GL_UNIFORM_BUFFER, 0, 0);
  }

  void bind(GLuint slot, const gpu::Binding& binding) const {
    gl_->glActiveTexture(GL_TEXTURE0 + slot);
    gl_->glBindTexture(GL_TEXTURE_2D, binding.texture ? static_cast<Texture&>(*binding.texture).name : 0);
    if (!binding.buffer) return gl_->glBindBufferBase(GL_SHADER_STORAGE_BUFFER, slot, 0);
    gl_->glBindBufferRange(GL_SHADER_STORAGE_BUFFER, slot, name_of(*binding.buffer),
                           static_cast<GLintptr>(binding.offset), static_cast<GLsizeiptr>(binding.bytes));
  }

  SharedContext gl_;
  StorageBuffer parameters_;
  /// The default limits are also the least that OpenGL ES 3.1 guarantees.
  gpu::Traits traits_;
};

}  // namespace

std::shared_ptr<gpu::Device> make_device(std::shared_ptr<const Context> context) {
  return std::make_shared<Device>(std::move(context));
}

GLuint name_of(const gpu::Buffer& buffer) { return static_cast<const StorageBuffer&>(buffer).name(); }

}  // namespace sinew::gst::gl
