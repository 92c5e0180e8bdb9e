#include "core/model/tflite/tensors.h"

#include <cmath>

namespace sinew::tflite {
namespace {

std::string_view buffer_of(const File& file, uint32_t index) {
  if (index == 0) return {};
  const schema::Buffer& buffer = entry(file.model->buffers(), index, "buffer");
  if (length_of(buffer.data()) > 0)
    return {reinterpret_cast<const char*>(buffer.data()->data()), buffer.data()->size()};
  if (buffer.offset() <= 1) return {};
  if (buffer.offset() > file.bytes.size || buffer.size() > file.bytes.size - buffer.offset())
    fail("buffer ", index, " lies past the end of the file, which may be truncated");
  return file.bytes.text().substr(buffer.offset(), buffer.size());
}

/// As many of a tensor's stored numbers as `bytes` has, as a list.
Tensor stored_numbers(const FileBytes& file, std::string_view bytes, const TensorType& type, bool is_packed) {
  const size_t held = is_packed ? bytes.size() * 2 : bytes.size() / size_of(type.dtype);
  const TensorType list{type.dtype, {std::min(type.shape.count(), static_cast<int64_t>(held))}};
  if (!is_packed) return file.tensor_at(bytes, list);
  const Tensor numbers(list);
  for (int64_t i = 0; i < numbers.count(); ++i) {
    const int nibble = static_cast<uint8_t>(bytes[i / 2]) >> (i % 2 * 4) & 15;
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

Ints axis_list(const flatbuffers::Vector<int32_t>* list) {
  if (length_of(list) > kLongestAxisList)
    fail("a list of ", length_of(list), " axes is over the limit of ", Shape::kMaxRank, " dimensions");
  return to_vector(list);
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
  Ints sides = axis_list(length_of(tensor.signature()) > 0 ? tensor.signature() : tensor.shape());
  for (int64_t& side : sides) side = std::max(side, kFreeSide);
  return Shape(sides);
}

std::optional<Quantization> grid_of(const schema::Tensor& tensor) {
  const DType dtype = stored_dtype(tensor);
  if (!tensor.grid() || is_float(dtype) || dtype == DType::Bool) return std::nullopt;
  if (tensor.grid()->details_type() != 0) fail("unsupported kind of quantisation");
  Quantization grid{dtype, to_vector<float>(tensor.grid()->scales()),
                    to_vector<int32_t>(tensor.grid()->zero_points(), length_of(tensor.grid()->scales()))};
  if (grid.scales.empty() || grid.scales == Floats{0}) return std::nullopt;
  for (const float scale : grid.scales) {
    if (!std::isfinite(scale) || scale < 0) fail("a quantisation scale is ", scale);
  }
  grid.zero_points.resize(grid.scales.size(), grid.zero_points.empty() ? 0 : grid.zero_points.front());
  if (grid.scales.size() == 1) return grid;

  // Older converters give a depthwise bias the axis of its weights.
  const Shape shape(axis_list(tensor.shape()));
  grid.axis = shape.rank() == 1 ? 0 : tensor.grid()->axis();
  if (grid.axis < 0 || grid.axis >= shape.rank() || shape[grid.axis] != std::ssize(grid.scales)) {
    fail(grid.scales.size(), " quantisation scales do not fit axis ", grid.axis, " of ", shape);
  }
  return grid;
}

std::optional<Value> constant_of(const File& file, const schema::Tensor& tensor, std::string_view name,
                                 Quotas& quotas) {
  const std::string_view bytes = buffer_of(file, tensor.buffer());
  const TensorType type{stored_dtype(tensor), Shape(axis_list(tensor.shape()))};
  const bool is_empty = std::find(type.shape.begin(), type.shape.end(), 0) != type.shape.end();
  if (bytes.empty() && !tensor.sparsity() && !is_empty) return std::nullopt;

  const std::optional<Quantization> grid = grid_of(tensor);
  Value value{std::string(name), {grid ? DType::Float32 : type.dtype, type.shape}, nullptr, grid};
  quotas.take_constant(name, value.type);
  const bool is_packed = tensor.type() == schema::TensorType::INT4;
  const schema::Sparsity* sparsity = is_empty ? nullptr : tensor.sparsity();
  if (!sparsity && bytes.size() < (is_packed ? (type.bytes() + 1) / 2 : type.bytes()))
    fail("a constant of ", type, " has only ", bytes.size(), " bytes");

  const auto load = [file = file.bytes, bytes, type, grid, is_packed, sparsity, label = shortened(name)] {
    Tensor stored = stored_numbers(file, bytes, type, is_packed);
    try {
      stored = sparsity ? densify(*sparsity, stored, type.shape) : stored.reshaped(type.shape);
    } catch (const Error& error) {
      fail("tensor '", label, "': ", error.what());
    }
    return grid ? dequantise(stored, *grid) : stored;
  };
  value.constant = std::make_shared<Constant>(Constant{Constant::new_key(), load});
  return value;
}

}  // namespace sinew::tflite
