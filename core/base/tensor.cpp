#include "core/base/tensor.h"

#include <cstdlib>

#include "core/base/cast.h"

namespace sinew {
namespace {

// Far above any real tensor, and low enough that sizes in bytes cannot overflow.
constexpr int64_t kMaxCount = int64_t{1} << 48;

class HostStorage final : public Storage {
 public:
  // calloc leaves fresh pages untouched, so memory that is never used costs nothing.
  explicit HostStorage(size_t bytes) : block_(std::calloc(bytes + 2 * kHostAlignment, 1), std::free) {
    if (!block_) fail("out of memory: cannot allocate ", bytes, " bytes for a tensor");
  }

  std::byte* host_address() override {
    const size_t excess = reinterpret_cast<uintptr_t>(block_.get()) % kHostAlignment;
    return static_cast<std::byte*>(block_.get()) + (kHostAlignment - excess);
  }

 private:
  std::unique_ptr<void, void (*)(void*)> block_;
};

}  // namespace

void Shape::push_back(int64_t side) {
  if (rank_ == kMaxRank) fail("a tensor has more than ", kMaxRank, " dimensions");
  sides_[rank_++] = side;
}

int64_t Shape::count() const {
  // The other sides of an empty tensor are bounded too, or its strides could overflow.
  int64_t product = 1;
  bool is_empty = false;
  for (const int64_t side : *this) {
    if (side < 0) fail("shape ", *this, " has a free side");
    is_empty |= side == 0;
    if (side > 0 && (__builtin_mul_overflow(product, side, &product) || product > kMaxCount))
      fail("shape ", *this, " is too large");
  }
  return is_empty ? 0 : product;
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  std::vector<std::string> sides;
  for (const int64_t side : shape) sides.push_back(side == kFreeSide ? "?" : std::to_string(side));
  return out << '[' << join(sides) << ']';
}

size_t size_of(DType dtype) {
  return visit_dtype(dtype, [](auto zero) { return sizeof zero; });
}

std::ostream& operator<<(std::ostream& out, DType dtype) {
  static constexpr std::array kNames{"float32", "float16", "float64", "int8",  "uint8",  "int16",
                                     "uint16",  "int32",   "uint32",  "int64", "uint64", "bool"};
  return out << kNames[static_cast<int>(dtype)];
}

size_t TensorType::bytes() const { return shape.count() * size_of(dtype); }

std::ostream& operator<<(std::ostream& out, const TensorType& type) {
  return out << type.dtype << ' ' << type.shape;
}

std::shared_ptr<Storage> allocate_host(size_t bytes) { return std::make_shared<HostStorage>(bytes); }

Tensor::Tensor(const TensorType& type, std::shared_ptr<Storage> storage, size_t offset)
    : type_(type), storage_(std::move(storage)), offset_(offset), count_(type.shape.count()) {
  if (std::byte* base = storage_->host_address()) address_ = base + offset;
}

double Tensor::number(int64_t index) const {
  return visit_dtype(dtype(), [&]<typename T>(T) { return static_cast<double>(data<T>()[index]); });
}

std::vector<int64_t> Tensor::to_ints() const {
  const Tensor ints = as(DType::Int64);
  return {ints.data<int64_t>(), ints.data<int64_t>() + count_};
}

Tensor Tensor::as(DType wanted) const {
  if (wanted == dtype()) return *this;
  require_host_type(dtype());
  Tensor result({wanted, shape()});
  visit_dtype(dtype(), [&]<typename From>(From) {
    visit_dtype(wanted, [&]<typename To>(To) {
      std::transform(data<From>(), data<From>() + count_, result.data<To>(), cast<To, From>);
    });
  });
  return result;
}

Tensor Tensor::reshaped(const Shape& new_shape) const {
  if (new_shape.count() != count_) fail("cannot reshape ", shape(), " to ", new_shape);
  return {{dtype(), new_shape}, storage_, offset_};
}

Tensor Tensor::part(int64_t index, int64_t parts) const {
  if (parts == 1) return *this;
  if (shape().rank() == 0 || shape()[0] % parts != 0)
    fail("cannot split ", shape(), " into ", parts, " parts");
  TensorType part_type = type_;
  part_type.shape[0] /= parts;
  return {part_type, storage_, offset_ + index * part_type.bytes()};
}

void Tensor::require_host_type(DType wanted) const {
  if (!on_host()) fail("a tensor of ", type_, " is not in host memory");
  if (wanted != dtype()) fail("expected a tensor of ", wanted, ", found ", type_);
}

}  // namespace sinew
