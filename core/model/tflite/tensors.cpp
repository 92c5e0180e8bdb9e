#include "core/model/tflite/tensors.h"

#include <cmath>

namespace sinew::tflite {
namespace {

/// The stored numbers as a list, without a copy where they are aligned.
Tensor view_of(const File& file, std::span<const std::byte> bytes, DType dtype) {
  const TensorType type{dtype, {static_cast<int64_t>(bytes.size() / size_of(dtype))}};
  const size_t offset = bytes.data() - file.storage->host_address();
  if (dtype == DType::Bool) return Tensor({DType::UInt8, type.shape}, file.storage, offset).as(dtype);
  if (offset % size_of(dtype) == 0) return {type, file.storage, offset};
  const Tensor copy(type);
  std::copy_n(bytes.data(), copy.bytes(), copy.data());
  return copy;
}

Tensor unpack_nibbles(const Tensor& packed, int64_t count) {
  const Tensor numbers({DType::Int8, {count}});
  for (int64_t i = 0; i < count; ++i) {
    const int nibble = packed.data<uint8_t>()[i / 2] >> (i % 2 * 4) & 15;
    numbers.data<int8_t>()[i] = static_cast<int8_t>((nibble ^ 8) - 8);
  }
  return numbers;
}

Tensor dequantise(const Tensor& stored, const Quantization& grid) {
  const Tensor real = stored.as(DType::Float32);
  const Shape& shape = real.shape();
  const int first_inner = grid.scales.size() == 1 ? 0 : grid.axis + 1;
  const int64_t run = Shape(std::span(shape.begin() + first_inner, shape.end())).count();
  size_t channel = 0;
  for (float *next = real.data<float>(), *end = next + real.count(); next != end; next += run) {
    const float scale = grid.scales[channel];
    const auto zero = static_cast<float>(grid.zero_points[channel]);
    for (int64_t i = 0; i < run; ++i) next[i] = (next[i] - zero) * scale;
    if (++channel == grid.scales.size()) channel = 0;
  }
  return real;
}

}  // namespace

std::span<const std::byte> buffer_of(const File& file, uint32_t index) {
  if (index == 0) return {};
  const schema::Buffer& buffer = entry(file.model->buffers(), index, "buffer");
  if (length_of(buffer.data()) > 0)
    return std::as_bytes(std::span(buffer.data()->data(), buffer.data()->size()));
  if (buffer.offset() <= 1) return {};
  if (buffer.offset() > file.size || buffer.size() > file.size - buffer.offset()) {
    fail("buffer ", index, " lies past the end of the file, which may be truncated");
  }
  return {file.storage->host_address() + buffer.offset(), static_cast<size_t>(buffer.size())};
}

DType stored_dtype(const schema::Tensor& tensor) {
  using Type = schema::TensorType;
  static constexpr std::pair<Type, DType> kTypes[] = {
      {Type::FLOAT32, DType::Float32}, {Type::FLOAT16, DType::Float16}, {Type::FLOAT64, DType::Float64},
      {Type::INT4, DType::Int8},       {Type::INT8, DType::Int8},       {Type::UINT8, DType::UInt8},
      {Type::INT16, DType::Int16},     {Type::UINT16, DType::UInt16},   {Type::INT32, DType::Int32},
      {Type::UINT32, DType::UInt32},   {Type::INT64, DType::Int64},     {Type::UINT64, DType::UInt64},
      {Type::BOOL, DType::Bool}};
  for (const auto& [type, dtype] : kTypes) {
    if (type == tensor.type()) return dtype;
  }
  fail("unsupported element type ", static_cast<int>(tensor.type()), " ", EnumNameTensorType(tensor.type()));
}

Shape declared_shape(const schema::Tensor& tensor) {
  Ints sides = to_vector(length_of(tensor.signature()) > 0 ? tensor.signature() : tensor.shape());
  for (int64_t& side : sides) side = std::max(side, kFreeSide);
  return Shape(sides);
}

std::optional<Quantization> grid_of(const schema::Tensor& tensor) {
  const DType dtype = stored_dtype(tensor);
  if (!tensor.grid() || is_float(dtype) || dtype == DType::Bool) return std::nullopt;
  if (tensor.grid()->details_type() != 0) fail("unsupported kind of quantisation");
  Quantization grid{dtype, to_vector<float>(tensor.grid()->scales()),
                    to_vector<int32_t>(tensor.grid()->zero_points())};
  if (grid.scales.empty() || grid.scales == Floats{0}) return std::nullopt;
  for (const float scale : grid.scales) {
    if (!std::isfinite(scale) || scale < 0) fail("a quantisation scale is ", scale);
  }
  grid.zero_points.resize(grid.scales.size(), grid.zero_points.empty() ? 0 : grid.zero_points.front());
  if (grid.scales.size() == 1) return grid;

  // Older converters give a depthwise bias the axis of its weights.
  const Shape shape(to_vector(tensor.shape()));
  grid.axis = shape.rank() == 1 ? 0 : tensor.grid()->axis();
  if (grid.axis < 0 || grid.axis >= shape.rank() || shape[grid.axis] != std::ssize(grid.scales)) {
    fail(grid.scales.size(), " quantisation scales do not fit axis ", grid.axis, " of ", shape);
  }
  return grid;
}

std::optional<Value> constant_of(const File& file, const schema::Tensor& tensor) {
  const std::span<const std::byte> bytes = buffer_of(file, tensor.buffer());
  const TensorType type{stored_dtype(tensor), Shape(to_vector(tensor.shape()))};
  if (type.shape.count() == 0) return Value{.type = type, .constant = Constant::of(Tensor(type))};
  if (bytes.empty() && !tensor.sparsity()) return std::nullopt;

  const bool is_packed = tensor.type() == schema::TensorType::INT4;
  const size_t needed = is_packed ? (type.bytes() + 1) / 2 : type.bytes();
  if ((is_packed || !tensor.sparsity()) && bytes.size() < needed) {
    fail("a constant of ", type, " has only ", bytes.size(), " bytes");
  }
  const std::optional<Quantization> grid = grid_of(tensor);
  const auto load = [file, bytes, type, grid, is_packed, sparsity = tensor.sparsity()] {
    Tensor stored = bytes.empty() ? Tensor({type.dtype, {0}}) : view_of(file, bytes, type.dtype);
    if (is_packed) stored = unpack_nibbles(stored, type.shape.count());
    stored =
        sparsity ? densify(*sparsity, stored, type.shape) : Tensor(type, stored.storage(), stored.offset());
    return grid ? dequantise(stored, *grid) : stored;
  };
  return Value{.type = {grid ? DType::Float32 : type.dtype, type.shape},
               .constant = std::make_shared<Constant>(Constant{Constant::new_key(), load}),
               .quantization = grid};
}

}  // namespace sinew::tflite
