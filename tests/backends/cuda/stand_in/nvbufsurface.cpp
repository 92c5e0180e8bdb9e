// A stand-in for libnvbufsurface. `bufferDesc` points to the pixels' EglImage.

#include <nvbufsurface.h>

#include <algorithm>

#include "tests/backends/cuda/stand_in/control.h"

namespace {

using sinew::stand_in::EglImage;

EglImage& image_of(const NvBufSurface* surface) {
  return *reinterpret_cast<EglImage*>(surface->surfaceList[0].bufferDesc);
}

void add_plane(NvBufSurfaceParams& frame, EglImage& image, uint32_t shift, uint32_t channels) {
  NvBufSurfacePlaneParams& planes = frame.planeParams;
  const uint32_t plane = planes.num_planes++;
  const uint32_t width = planes.width[plane] = (frame.width + shift) >> shift;
  const uint32_t height = planes.height[plane] = (frame.height + shift) >> shift;
  const uint32_t stride = planes.pitch[plane] = (width * channels + 255) / 256 * 256;
  planes.bytesPerPix[plane] = channels;
  planes.offset[plane] = frame.dataSize;
  image.planes.push_back({frame.dataSize, static_cast<int>(width), static_cast<int>(height),
                          static_cast<int>(channels), static_cast<int>(stride)});
  // With a gap after it, so that nothing can assume that planes touch.
  frame.dataSize += stride * height + 1024;
}

}  // namespace

int NvBufSurfaceCreate(NvBufSurface** surface, uint32_t batch, NvBufSurfaceCreateParams* wish) {
  if (batch != 1) return -1;
  auto* image = new EglImage{.is_block_linear = wish->layout == NVBUF_LAYOUT_BLOCK_LINEAR};
  auto* frame = new NvBufSurfaceParams{.width = wish->width,
                                       .height = wish->height,
                                       .colorFormat = wish->colorFormat,
                                       .layout = wish->layout,
                                       .bufferDesc = reinterpret_cast<uint64_t>(image)};
  const NvBufSurfaceColorFormat color = wish->colorFormat;
  add_plane(*frame, *image, 0,
            color == NVBUF_COLOR_FORMAT_RGBA   ? 4
            : color == NVBUF_COLOR_FORMAT_UYVY ? 2
                                               : 1);
  if (wish->colorFormat == NVBUF_COLOR_FORMAT_NV12) add_plane(*frame, *image, 1, 2);
  for (int i = 0; wish->colorFormat == NVBUF_COLOR_FORMAT_YUV420 && i < 2; ++i)
    add_plane(*frame, *image, 1, 1);
  image->bytes.resize(frame->dataSize);
  if (wish->memType == NVBUF_MEM_CUDA_DEVICE)
    frame->dataPtr = sinew_cuda_stand_in()->import_memory(image->bytes);
  // The default is a Jetson's.
  const NvBufSurfaceMemType type =
      wish->memType == NVBUF_MEM_DEFAULT ? NVBUF_MEM_SURFACE_ARRAY : wish->memType;
  *surface = new NvBufSurface{.gpuId = wish->gpuId, .batchSize = 1, .memType = type, .surfaceList = frame};
  return 0;
}

int NvBufSurfaceDestroy(NvBufSurface* surface) {
  sinew_cuda_stand_in()->check(image_of(surface).mappings == 0,
                               "a surface was destroyed before its EGLImage");
  if (void* address = surface->surfaceList->dataPtr) sinew_cuda_stand_in()->forget_memory(address);
  delete &image_of(surface);
  delete surface->surfaceList;
  delete surface;
  return 0;
}

int NvBufSurfaceCopy(NvBufSurface* from, NvBufSurface* to) {
  const NvBufSurfaceParams& source = from->surfaceList[0];
  const NvBufSurfaceParams& target = to->surfaceList[0];
  if (from->memType == NVBUF_MEM_HANDLE || from->batchSize != to->batchSize ||
      source.dataSize != target.dataSize || source.colorFormat != target.colorFormat)
    return -1;
  std::ranges::copy(image_of(from).bytes, image_of(to).bytes.begin());
  return 0;
}

int NvBufSurfaceMapEglImage(NvBufSurface* surface, int index) {
  if (index != 0 || surface->memType != NVBUF_MEM_SURFACE_ARRAY) return -1;
  surface->surfaceList->mappedAddr.eglImage = &image_of(surface);
  ++image_of(surface).mappings;
  return 0;
}

int NvBufSurfaceUnMapEglImage(NvBufSurface* surface, int /*index*/) {
  EglImage& image = image_of(surface);
  sinew_cuda_stand_in()->check(--image.mappings >= image.registrations, "an EGLImage went while CUDA had it");
  surface->surfaceList->mappedAddr.eglImage = nullptr;
  return 0;
}

unsigned char* stand_in_pixels(const NvBufSurface* surface) {
  return reinterpret_cast<unsigned char*>(image_of(surface).bytes.data());
}
