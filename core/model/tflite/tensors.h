#pragma once

#include <cstring>
#include <optional>
#include <string>

#include "core/model/reading/file_bytes.h"
#include "core/model/reading/quota.h"
#include "core/model/tflite/schema_generated.h"

namespace sinew::tflite {

/// A verified file.
struct File {
  FileBytes bytes;
  const schema::Model* model = nullptr;
};

template <typename T>
size_t length_of(const flatbuffers::Vector<T>* list) {
  return list ? list->size() : 0;
}

/// Up to `most` numbers, and none for a list that the file leaves out. Converters do not always align lists
/// of 64-bit numbers.
template <typename To = int64_t, typename From>
std::vector<To> to_vector(const flatbuffers::Vector<From>* list, size_t most = SIZE_MAX) {
  std::vector<From> numbers(std::min(length_of(list), most));
  if (!numbers.empty()) std::memcpy(numbers.data(), list->Data(), numbers.size() * sizeof(From));
  return {numbers.begin(), numbers.end()};
}

/// The longest list that says something about each axis: a pair for each.
inline constexpr size_t kLongestAxisList = 2 * size_t{Shape::kMaxRank};

/// Sides or axes. Throws for a longer list, without copying it.
Ints axis_list(const flatbuffers::Vector<int32_t>* list);

template <typename T>
const T& entry(const flatbuffers::Vector<flatbuffers::Offset<T>>* list, int64_t index, const char* what) {
  if (index < 0 || static_cast<size_t>(index) >= length_of(list)) fail("there is no ", what, " ", index);
  return *list->Get(index);
}

/// Throws for an element type that Sinew lacks.
DType stored_dtype(const schema::Tensor& tensor);
/// With the free sides of its signature.
Shape declared_shape(const schema::Tensor& tensor);
std::optional<Quantization> grid_of(const schema::Tensor& tensor);

/// A tensor whose numbers the file holds, which loads dense, and as floats if it is quantised.
std::optional<Value> constant_of(const File& file, const schema::Tensor& tensor, std::string_view name,
                                 Quotas& quotas);

/// `stored` has the elements that the sparse encoding lists, in its order.
Tensor densify(const schema::Sparsity& sparsity, const Tensor& stored, const Shape& shape);

}  // namespace sinew::tflite
