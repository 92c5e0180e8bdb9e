#include "python/native/values.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/base/limits.h"
#include "core/image/host_frame.h"

namespace sinew::python {
namespace {

/// By the value of EXIF's orientation tag, which counts from 1.
constexpr std::array kExifOrientations{Orientation::Identity,      Orientation::FlipHorizontal,
                                       Orientation::Rotate180,     Orientation::FlipVertical,
                                       Orientation::Transpose,     Orientation::RotateRight,
                                       Orientation::AntiTranspose, Orientation::RotateLeft};

nb::module_ numpy() { return nb::module_::import_("numpy"); }

DType dtype_named(const std::string& type, std::string_view array) {
  for (int index = 0; index <= static_cast<int>(DType::Bool); ++index) {
    if (concat(static_cast<DType>(index)) == type) return static_cast<DType>(index);
  }
  fail(ErrorKind::Settings, array, " holds ", type, ", and must hold integers, floats or booleans");
}

}  // namespace

nb::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text));
  if (!decoded) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

std::string to_string(nb::handle text) {
  PyObject* encoded = nullptr;
  if (!PyUnicode_FSConverter(text.ptr(), &encoded)) throw nb::python_error();
  return nb::steal<nb::bytes>(encoded).c_str();
}

Time to_time(nb::handle seconds) {
  return std::chrono::round<Time>(std::chrono::duration<double>(nb::cast<double>(seconds)));
}

nb::object to_seconds(std::optional<Time> time) {
  return time ? nb::cast(std::chrono::duration<double>(*time).count()) : nb::none();
}

nb::object to_array(const Tensor& tensor) {
  nb::list shape;
  for (const int64_t side : tensor.shape()) shape.append(side);
  nb::object array = numpy().attr("empty")(shape, concat(tensor.dtype()).c_str());
  std::copy_n(tensor.data(), tensor.bytes(), static_cast<std::byte*>(nb::cast<nb::ndarray<>>(array).data()));
  return array;
}

Tensor to_tensor(nb::handle array, std::string_view name) {
  const nb::object given = numpy().attr("asarray")(array);
  const nb::object type = given.attr("dtype").attr("name");
  TensorType wanted{dtype_named(to_string(type), name)};
  failing_as(ErrorKind::Settings, [&] {
    for (const nb::handle side : given.attr("shape")) wanted.shape.push_back(nb::cast<int64_t>(side));
    if (wanted.bytes() > kMaxTensorBytes)
      fail(name, " is ", wanted, ", which is over the limit of ", kMaxTensorBytes, " bytes");
  });
  // Asking for the type by its name puts the bytes in the machine's order.
  const auto packed = nb::cast<nb::ndarray<nb::ro>>(numpy().attr("ascontiguousarray")(given, type));
  Tensor tensor(wanted);
  std::copy_n(static_cast<const std::byte*>(packed.data()), tensor.bytes(), tensor.data());
  return tensor;
}

Image to_image(const Pixels& pixels, bool is_bgr) {
  Image image{.format = {.model = ColorModel::Gray},
              .colorimetry = {.full_range = true},
              .size = frame_size(pixels.shape(1), pixels.shape(0))};
  if (pixels.shape(2) == 3) image.format = pixel_format(is_bgr ? NamedFormat::Bgr : NamedFormat::Rgb);
  if (pixels.shape(2) == 4) image.format = pixel_format(is_bgr ? NamedFormat::Bgra : NamedFormat::Rgba);
  // NumPy's stride for a single row can be anything.
  const auto row_bytes = static_cast<int64_t>(pixels.shape(1) * pixels.shape(2));
  const int64_t stride = pixels.shape(0) > 1 ? pixels.stride(0) : row_bytes;
  image.planes[0] = {const_cast<uint8_t*>(pixels.data()), static_cast<int>(stride)};
  return image;
}

FrameGeometry to_geometry(Size size, size_t exif_orientation) {
  FrameGeometry geometry = FrameGeometry::whole(size);
  geometry.orientation = kExifOrientations.at(exif_orientation - 1);
  return geometry;
}

}  // namespace sinew::python
