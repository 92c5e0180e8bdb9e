#pragma once

#include <sinew/engine.h>

#include "core/image/image.h"

namespace sinew::engine {

/// Each throws for what no frame can be.
Size checked_size(uint32_t width, uint32_t height);
PixelFormat format_of(SinewPixelFormat format);
Image image_of(const SinewPixels& pixels);

}  // namespace sinew::engine
