#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/tensor.h"
#include "core/image/image.h"
#include "core/pose/pose.h"
#include "python/native/bindings.h"

// Text, times, tensors and images, between Python and the engine.

namespace sinew::python {

/// File names and the names in a model need not be UTF-8. Stray bytes survive the way there and back.
nb::str to_str(std::string_view text);
/// From a str, bytes or a path.
std::string to_string(nb::handle text);

/// From a number that sinew._settings.seconds has checked.
Time to_time(nb::handle seconds);
/// None if there is no time.
nb::object to_seconds(std::optional<Time> time);

/// A NumPy array with a copy of a host tensor.
nb::object to_array(const Tensor& tensor);
/// A copy of an array, of the same element type. `name` is for messages.
Tensor to_tensor(nb::handle array, std::string_view name);

/// Height x width x 1, 3 or 4, with nothing between the pixels of a row, as sinew._images.pixels_of gives it.
using Pixels = nb::ndarray<const uint8_t, nb::ndim<3>, nb::device::cpu>;
/// It refers to the array's memory.
Image to_image(const Pixels& pixels, bool is_bgr);
FrameGeometry to_geometry(Size size, size_t exif_orientation);

}  // namespace sinew::python
