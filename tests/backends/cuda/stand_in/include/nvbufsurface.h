#pragma once

#include <cstdint>

// A stand-in for NVIDIA's header of this name: only the names that Sinew uses. It does not have the real
// layout, which is why the NVMM module is built against the header on the device.

enum NvBufSurfaceMemType {
  NVBUF_MEM_DEFAULT,
  NVBUF_MEM_CUDA_PINNED,
  NVBUF_MEM_CUDA_DEVICE,
  NVBUF_MEM_CUDA_UNIFIED,
  NVBUF_MEM_SURFACE_ARRAY,
  NVBUF_MEM_HANDLE,
  NVBUF_MEM_SYSTEM,
  NVBUF_MEM_CUDA_ARRAY,
};
enum NvBufSurfaceLayout { NVBUF_LAYOUT_PITCH, NVBUF_LAYOUT_BLOCK_LINEAR };
enum NvBufSurfaceColorFormat {
  NVBUF_COLOR_FORMAT_NV12,
  NVBUF_COLOR_FORMAT_YUV420,
  NVBUF_COLOR_FORMAT_RGBA,
  NVBUF_COLOR_FORMAT_UYVY
};

struct NvBufSurfaceCreateParams {
  uint32_t gpuId, width, height;
  NvBufSurfaceColorFormat colorFormat;
  NvBufSurfaceLayout layout;
  NvBufSurfaceMemType memType;
};

struct NvBufSurfacePlaneParams {
  uint32_t num_planes, width[4], height[4], pitch[4], offset[4], bytesPerPix[4];
};

struct NvBufSurfaceParams {
  uint32_t width, height, dataSize;
  NvBufSurfaceColorFormat colorFormat;
  NvBufSurfaceLayout layout;
  uint64_t bufferDesc;
  void* dataPtr;
  NvBufSurfacePlaneParams planeParams;
  struct {
    void* eglImage;
  } mappedAddr;
};

struct NvBufSurface {
  uint32_t gpuId, batchSize, numFilled;
  NvBufSurfaceMemType memType;
  NvBufSurfaceParams* surfaceList;
};

#pragma GCC visibility push(default)
extern "C" {
int NvBufSurfaceCreate(NvBufSurface** surface, uint32_t batch, NvBufSurfaceCreateParams* wish);
int NvBufSurfaceDestroy(NvBufSurface* surface);
int NvBufSurfaceCopy(NvBufSurface* from, NvBufSurface* to);
int NvBufSurfaceMapEglImage(NvBufSurface* surface, int index);
int NvBufSurfaceUnMapEglImage(NvBufSurface* surface, int index);

/// Not in the real library: the pixels as a camera or an encoder would reach them, with no wait for CUDA.
unsigned char* stand_in_pixels(const NvBufSurface* surface);
}
#pragma GCC visibility pop
