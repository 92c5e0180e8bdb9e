#include "tests/backends/cuda/stand_in/state.h"

namespace sinew::stand_in {
namespace {

struct Texture : Object {
  std::weak_ptr<Array> array;
};

struct Registration : Object {
  EglFrame frame{};
  EglImage* image = nullptr;
};

void* handle_of(TextureObject texture) { return reinterpret_cast<void*>(texture); }

void* publish_array(EglImage& image, const EglImage::Plane& plane) {
  const auto array = std::make_shared<Array>();
  array->texels = {reinterpret_cast<const unsigned char*>(image.bytes.data() + plane.offset), plane.width,
                   plane.height, plane.channels, plane.stride};
  return publish(array);
}

}  // namespace

const Texels* texels_of(TextureObject handle) {
  const auto found = state().objects.find(handle_of(handle));
  const auto* texture =
      found == state().objects.end() ? nullptr : dynamic_cast<Texture*>(found->second.get());
  require(texture && !texture->array.expired(), "a kernel outlived its texture", kIllegalAddress);
  return &texture->array.lock()->texels;
}

EXPORT cuTexObjectCreate(TextureObject* result, const TextureSource* source, const TextureSampling* sampling,
                         const void* /*view*/) {
  return in_context([&] {
    require(source->type == kResourceArray && sampling->filter == 0 && sampling->flags == 0,
            "the stand-in has only unfiltered textures of arrays", kNotSupported);
    const auto texture = std::make_shared<Texture>();
    texture->array = find<Array>(source->array);
    *result = reinterpret_cast<TextureObject>(publish(texture));
  });
}

EXPORT cuTexObjectDestroy(TextureObject texture) { return destroy<Texture>(handle_of(texture)); }

EXPORT cuGraphicsEGLRegisterImage(CUgraphicsResource_st** result, void* handle, unsigned /*flags*/) {
  return in_context([&] {
    require(handle && state().pose.is_integrated, "only a Jetson has EGLImages here", kNotSupported);
    auto& image = *static_cast<EglImage*>(handle);
    const auto registration = std::make_shared<Registration>();
    registration->image = &image;
    ++image.registrations;
    EglFrame& frame = registration->frame;
    frame.width = image.planes[0].width;
    frame.height = image.planes[0].height;
    frame.channels = image.planes[0].channels;
    frame.type = image.is_block_linear ? kEglFrameArray : kEglFramePitch;
    std::byte* start = nullptr;
    if (!image.is_block_linear) {
      frame.pitch = image.planes[0].stride;
      start = reinterpret_cast<std::byte*>(import_memory(image.bytes.data(), image.bytes.size()));
    }
    for (const EglImage::Plane& plane : image.planes) {
      frame.planes[frame.plane_count++] = start ? start + plane.offset : publish_array(image, plane);
    }
    ++state().counts.egl_registrations;
    *result = static_cast<CUgraphicsResource_st*>(publish(registration));
  });
}

EXPORT cuGraphicsResourceGetMappedEglFrame(EglFrame* frame, CUgraphicsResource_st* resource, unsigned,
                                           unsigned) {
  return in_context([&] { *frame = find<Registration>(resource)->frame; });
}

/// It does not wait, so work that still needs the image fails.
EXPORT cuGraphicsUnregisterResource(CUgraphicsResource_st* resource) {
  return in_context([&] {
    const EglFrame frame = find<Registration>(resource)->frame;
    --find<Registration>(resource)->image->registrations;
    if (frame.type == kEglFramePitch) state().allocations.erase(reinterpret_cast<Address>(frame.planes[0]));
    for (unsigned plane = 0; plane < frame.plane_count; ++plane) state().objects.erase(frame.planes[plane]);
    state().objects.erase(resource);
  });
}

}  // namespace sinew::stand_in
