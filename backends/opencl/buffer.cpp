#include "backends/opencl/buffer.h"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

namespace sinew::opencl {
namespace {

// From cl_khr_external_memory_dma_buf, which older headers lack.
constexpr cl_mem_properties kDmabufHandle = 0x2067;
using HandOver = cl_int(cl_command_queue, cl_uint, const cl_mem*, cl_uint, const cl_event*, cl_event*);

/// Enqueues a command that moves memory to or from the host, and waits for that alone.
template <typename Enqueue>
cl_int run_on_host_queue(const Connection& connection, Enqueue enqueue) {
  cl_event event = nullptr;
  const cl_int status = enqueue(connection.host_queue(), &event);
  const OwnedEvent owned(event);
  return status == CL_SUCCESS ? clWaitForEvents(1, &event) : status;
}

class OwnBuffer final : public Buffer {
 public:
  using Buffer::Buffer;

  // Writes keep what they do not overwrite, since a decoder may fill a frame over several mappings.
  std::byte* map(gpu::Access access) override {
    const cl_map_flags flags =
        (access == gpu::Access::Write ? 0 : CL_MAP_READ) | (access == gpu::Access::Read ? 0 : CL_MAP_WRITE);
    cl_int status = CL_SUCCESS;
    address_ = clEnqueueMapBuffer(connection_->host_queue(), handle(), CL_TRUE, flags, 0,
                                  std::max<size_t>(bytes_, 1), 0, nullptr, nullptr, &status);
    connection_->check(status, "map ", bytes_, " bytes");
    return static_cast<std::byte*>(address_);
  }

  void unmap() override {
    const auto enqueue = [&](cl_command_queue queue, cl_event* event) {
      return clEnqueueUnmapMemObject(queue, handle(), std::exchange(address_, nullptr), 0, nullptr, event);
    };
    connection_->check(run_on_host_queue(*connection_, enqueue), "unmap ", bytes_, " bytes");
  }

 private:
  void* address_ = nullptr;
};

class KhronosImport final : public Buffer {
 public:
  static constexpr std::string_view kExtension = "cl_khr_external_memory_dma_buf";

  using Buffer::Buffer;

  void acquire(cl_command_queue queue) const override { hand_over(acquire_, queue); }
  void release(cl_command_queue queue) const override { hand_over(release_, queue); }

 private:
  void hand_over(HandOver* function, cl_command_queue queue) const {
    cl_mem memory = handle();
    connection_->check(function ? function(queue, 1, &memory, 0, nullptr, nullptr) : CL_INVALID_OPERATION,
                       "hand over a DMA-BUF");
  }

  HandOver* acquire_ =
      connection_->function_of<HandOver>(kExtension, "clEnqueueAcquireExternalMemObjectsKHR");
  HandOver* release_ =
      connection_->function_of<HandOver>(kExtension, "clEnqueueReleaseExternalMemObjectsKHR");
};

/// Arm's driver borrows the descriptor.
class ArmImport final : public Buffer {
 public:
  ArmImport(ConnectionRef connection, OwnedMemory memory, size_t bytes, int fd)
      : Buffer(std::move(connection), std::move(memory), bytes), fd_(fd) {}
  ArmImport(const ArmImport&) = delete;

  ~ArmImport() override {
    memory_.reset();
    close(fd_);
  }

 private:
  int fd_;
};

/// Each of these two takes over the descriptor if it succeeds.
std::shared_ptr<Buffer> import_by_khronos(const ConnectionRef& connection, int fd, size_t bytes) {
  const auto create = find_in_loader<decltype(clCreateBufferWithProperties)>("clCreateBufferWithProperties");
  if (!create || !connection->has_extension(KhronosImport::kExtension)) return nullptr;
  const std::array<cl_mem_properties, 3> properties{kDmabufHandle, static_cast<cl_mem_properties>(fd), 0};
  OwnedMemory memory(
      create(connection->context(), properties.data(), CL_MEM_READ_WRITE, bytes, nullptr, nullptr));
  return memory ? std::make_shared<KhronosImport>(connection, std::move(memory), bytes) : nullptr;
}

std::shared_ptr<Buffer> import_by_arm(const ConnectionRef& connection, int fd, size_t bytes) {
  const auto create = connection->function_of<decltype(clImportMemoryARM)>("cl_arm_import_memory_dma_buf",
                                                                           "clImportMemoryARM");
  if (!create) return nullptr;
  const std::array<cl_import_properties_arm, 3> properties{CL_IMPORT_TYPE_ARM, CL_IMPORT_TYPE_DMA_BUF_ARM, 0};
  OwnedMemory memory(
      create(connection->context(), CL_MEM_READ_WRITE, properties.data(), &fd, bytes, nullptr));
  return memory ? std::make_shared<ArmImport>(connection, std::move(memory), bytes, fd) : nullptr;
}

}  // namespace

TexelView::TexelView(const Connection& connection, const gpu::Binding& range, gpu::Slot slot) {
  cl_int status = CL_SUCCESS;
  cl_mem source = buffer_of(range).handle();
  if (range.offset != 0) {
    const cl_buffer_region region{range.offset, range.bytes};
    sub_buffer_.reset(clCreateSubBuffer(source, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
    connection.check(status, "make a sub-buffer");
    source = sub_buffer_.get();
  }
  const bool is_half = slot == gpu::Slot::HalfTexels;
  const cl_image_format format{CL_RGBA, static_cast<cl_channel_type>(is_half ? CL_HALF_FLOAT : CL_FLOAT)};
  cl_image_desc description{.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER,
                            .image_width = range.bytes / (is_half ? 8 : 16)};
  description.buffer = source;
  image_.reset(
      clCreateImage(connection.context(), CL_MEM_READ_ONLY, &format, &description, nullptr, &status));
  connection.check(status, "read ", range.bytes, " bytes as an image");
}

std::shared_ptr<Buffer> allocate_buffer(const ConnectionRef& connection, size_t bytes, gpu::Memory memory) {
  if (const size_t most = connection->traits.limits.binding_bytes; bytes > most)
    connection->refuse(concat("its largest buffer has ", most), "allocate ", bytes, " bytes");
  // Kernels read whole vectors.
  const size_t padded = (bytes / sizeof(cl_float4) + 1) * sizeof(cl_float4);
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (memory == gpu::Memory::Device ? 0 : CL_MEM_ALLOC_HOST_PTR);
  cl_int status = CL_SUCCESS;
  OwnedMemory owned(clCreateBuffer(connection->context(), flags, padded, nullptr, &status));
  connection->check(status, "allocate ", bytes, " bytes");

  // Drivers find the memory only at its first use, which would be in the middle of a frame.
  cl_mem handle = owned.get();
  const auto commit = [&](cl_command_queue queue, cl_event* event) {
    return clEnqueueMigrateMemObjects(queue, 1, &handle, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr,
                                      event);
  };
  connection->check(run_on_host_queue(*connection, commit), "allocate ", bytes, " bytes");
  return std::make_shared<OwnBuffer>(connection, std::move(owned), bytes);
}

std::shared_ptr<Buffer> import_buffer(const ConnectionRef& connection, int fd, size_t bytes) {
  const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return nullptr;
  for (const auto route : {import_by_khronos, import_by_arm}) {
    if (auto buffer = route(connection, copy, bytes)) return buffer;
  }
  close(copy);
  return nullptr;
}

OwnedMemory retain_foreign(const Connection& connection, cl_mem memory, cl_mem_object_type type) {
  const std::string_view kind = type == CL_MEM_OBJECT_BUFFER ? "a buffer" : "a two-dimensional image";
  if (query<cl_mem_object_type>(clGetMemObjectInfo, memory, CL_MEM_TYPE) != type)
    connection.refuse("the object is not one", "wrap ", kind);
  if (query<cl_context>(clGetMemObjectInfo, memory, CL_MEM_CONTEXT) != connection.context())
    connection.refuse("it belongs to another context", "wrap ", kind);
  connection.check(clRetainMemObject(memory), "wrap ", kind);
  return OwnedMemory(memory);
}

}  // namespace sinew::opencl
