#pragma once

// The plain definition of what Converter and the GPU kernels compute.

#include <optional>

#include "core/image/convert.h"
#include "core/image/grid.h"

namespace sinew {

/// Throws unless the tensor and the normalisation are ones that `Converter::convert` takes.
void check_conversion(size_t map_count, const Sampling& sampling, const TensorType& tensor);

/// False for a map with a NaN or an absurdly large number. Its whole item is filled, whatever the border.
bool is_usable(const Affine& map);

/// The stored pixels, across and down, that Filter::Area averages for one pixel of the tensor. It is capped,
/// so that no map costs much more than reading the picture a few times.
Point area_footprint(const Affine& map, const PixelBox& picture, Size tensor);

/// Where an item shows the picture rather than the fill level. Empty means everywhere.
std::optional<PixelBox> shown_pixels(const PixelBox& picture, Border border, std::span<const Rect> windows,
                                     size_t item);

/// `Converter::convert`, one pixel at a time.
void convert_reference(const Image& image, const Rect& visible, std::span<const Affine> tensor_to_stored,
                       const Sampling& sampling, const Tensor& tensor, std::span<const Rect> windows = {});

}  // namespace sinew
