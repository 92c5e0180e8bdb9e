#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "core/base/error.h"
#include "core/base/half.h"
#include "core/base/shape.h"

namespace sinew {

enum class DType {
  Float32,
  Float16,
  Float64,
  Int8,
  UInt8,
  Int16,
  UInt16,
  Int32,
  UInt32,
  Int64,
  UInt64,
  Bool
};

/// Calls `visitor(T{})` with the C++ type of an element.
template <typename Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  // clang-format off
  switch (dtype) {
    case DType::Float32: return visitor(float{});
    case DType::Float16: return visitor(Half{});
    case DType::Float64: return visitor(double{});
    case DType::Int8: return visitor(int8_t{});
    case DType::UInt8: return visitor(uint8_t{});
    case DType::Int16: return visitor(int16_t{});
    case DType::UInt16: return visitor(uint16_t{});
    case DType::Int32: return visitor(int32_t{});
    case DType::UInt32: return visitor(uint32_t{});
    case DType::Int64: return visitor(int64_t{});
    case DType::UInt64: return visitor(uint64_t{});
    case DType::Bool: break;
  }
  // clang-format on
  return visitor(bool{});
}

template <typename T>
consteval DType dtype_of() {
  auto dtype = DType::Float32;
  while (!visit_dtype(dtype, [](auto zero) { return std::is_same_v<decltype(zero), T>; })) {
    dtype = static_cast<DType>(static_cast<int>(dtype) + 1);
  }
  return dtype;
}

size_t size_of(DType dtype);
inline bool is_float(DType dtype) { return dtype <= DType::Float64; }
/// As NumPy names it: `float32`, `uint8`, `bool`.
std::ostream& operator<<(std::ostream& out, DType dtype);

struct TensorType {
  DType dtype = DType::Float32;
  Shape shape;

  size_t bytes() const;
  bool operator==(const TensorType&) const = default;
};
std::ostream& operator<<(std::ostream& out, const TensorType& type);

/// Memory that holds tensors, on the host or on a device. Each GPU back end derives its own.
class Storage {
 public:
  virtual ~Storage() = default;
  /// Null for memory that the host cannot address.
  virtual std::byte* host_address() = 0;
};

/// Host memory from `allocate_host` is aligned to this, and this much may be read past its end.
inline constexpr size_t kHostAlignment = 64;

/// Zeroed memory.
std::shared_ptr<Storage> allocate_host(size_t bytes);

/// A dense, row-major view of shared storage. Copies are cheap and see the same elements.
class Tensor {
 public:
  Tensor() = default;
  /// Zeros on the host.
  explicit Tensor(const TensorType& type) : Tensor(type, allocate_host(type.bytes())) {}
  Tensor(const TensorType& type, std::shared_ptr<Storage> storage, size_t offset = 0);

  template <typename T>
  static Tensor of(const Shape& shape, const std::vector<T>& values) {
    Tensor tensor({dtype_of<T>(), shape});
    if (tensor.count() != std::ssize(values)) fail(values.size(), " values do not fill shape ", shape);
    std::copy(values.begin(), values.end(), tensor.data<T>());
    return tensor;
  }

  explicit operator bool() const { return storage_ != nullptr; }
  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  int64_t count() const { return count_; }
  size_t bytes() const { return count_ * size_of(dtype()); }

  const std::shared_ptr<Storage>& storage() const { return storage_; }
  size_t offset() const { return offset_; }
  bool on_host() const { return address_ != nullptr; }

  /// Unchecked, and null for a tensor on a device.
  template <typename T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(address_);
  }

  /// Throws unless the tensor is on the host and holds T.
  template <typename T>
  std::span<T> values() const {
    require_host_type(dtype_of<std::remove_const_t<T>>());
    return {data<T>(), static_cast<size_t>(count_)};
  }

  /// One element of a host tensor, whatever its type.
  double number(int64_t index) const;
  std::vector<int64_t> to_ints() const;
  /// This tensor if it has that type already, otherwise a copy converted as `cast` converts.
  Tensor as(DType dtype) const;

  Tensor reshaped(const Shape& shape) const;
  /// Part `index` of `parts` equal parts along the first axis.
  Tensor part(int64_t index, int64_t parts) const;

 private:
  void require_host_type(DType wanted) const;

  TensorType type_;
  std::shared_ptr<Storage> storage_;
  size_t offset_ = 0;
  int64_t count_ = 0;
  std::byte* address_ = nullptr;
};

}  // namespace sinew
