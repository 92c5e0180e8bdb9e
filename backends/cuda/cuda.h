#pragma once

#include "backends/gpu/device.h"

// What a host program needs to share its CUDA objects with Sinew. Nothing here has to be linked, and the
// toolkit's headers are not needed: these are what its CUcontext, CUstream and CUarray point to.
struct CUctx_st;
struct CUstream_st;
struct CUarray_st;

namespace sinew::cuda {

/// A CUdeviceptr.
using Address = unsigned long long;

/// Goes in BackendOptions::shared_device. Without one, Sinew uses the device's primary context, as CUDA's
/// runtime API does.
struct SharedDevice final : sinew::SharedDevice {
  /// Null stands for a primary context: that of the GPU with `index`, or else of the first that works.
  CUctx_st* context = nullptr;
  std::optional<size_t> index;
  /// Held until Sinew has destroyed its last object in the context.
  std::shared_ptr<void> owner;
};

using gpu::MemoryModel;

/// The planes of an EGLImage. They are addresses if it is pitch-linear, and arrays if it is block-linear.
struct EglPlanes {
  int count = 0;
  std::array<Address, 3> addresses{};
  std::array<CUarray_st*, 3> arrays{};
};

/// One plane of a frame: rows at an address, or else an array.
struct Plane {
  Address address = 0;
  size_t stride = 0;
  CUarray_st* array = nullptr;
};

/// The first `bytes` of each of some rows, which keep their place.
struct RowCopy {
  Plane from;
  Plane to;
  size_t bytes = 0;
  size_t first_row = 0;
  size_t rows = 0;
};

/// Memory that may be of another context.
struct PeerAddress {
  CUctx_st* context = nullptr;
  Address address = 0;
};

/// What gpu::Backend::device is on the CUDA back end. Each lane is a non-blocking stream.
class Device : public gpu::Device {
 public:
  virtual CUctx_st* context() const = 0;
  virtual CUstream_st* stream(gpu::Lane lane) const = 0;

  /// The address is a multiple of 16. `owner` is held as long as the result.
  virtual std::shared_ptr<gpu::Buffer> wrap_buffer(Address address, size_t bytes,
                                                   std::shared_ptr<void> owner) = 0;
  virtual Address address_of(const gpu::Buffer& buffer) const = 0;
  /// Kernels read the array's 8-bit or 16-bit channels as numbers from 0 to 1.
  virtual std::shared_ptr<gpu::Texture> wrap_array(CUarray_st* array, std::shared_ptr<void> owner) = 0;
  /// Slow, so keep the result: the image stays registered while it lives.
  virtual std::shared_ptr<const EglPlanes> register_egl_image(void* image, std::shared_ptr<void> owner) = 0;

  virtual gpu::NativeCommand copy_command(const RowCopy& copy) = 0;
  virtual gpu::NativeCommand peer_copy_command(PeerAddress from, PeerAddress to, size_t bytes) = 0;
  /// Makes later work on `second` wait for all that is now on `first`. The host does not wait.
  virtual void order(CUstream_st* first, CUstream_st* second) = 0;
};

}  // namespace sinew::cuda
