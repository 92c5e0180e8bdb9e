#pragma once

#include <optional>
#include <string>

#include "core/model/graph.h"
#include "core/model/tflite/schema_generated.h"

namespace sinew::tflite {

/// A verified file.
struct File {
  std::shared_ptr<Storage> storage;
  size_t size = 0;
  const schema::Model* model = nullptr;
};

/// Empty for a list that the file leaves out. Converters do not always align lists of 64-bit numbers.
template <typename To = int64_t, typename From>
std::vector<To> to_vector(const flatbuffers::Vector<From>* list) {
  std::vector<From> numbers(list ? list->size() : 0);
  if (!numbers.empty()) std::memcpy(numbers.data(), list->Data(), numbers.size() * sizeof(From));
  return {numbers.begin(), numbers.end()};
}

template <typename T>
size_t length_of(const flatbuffers::Vector<T>* list) {
  return list ? list->size() : 0;
}

template <typename T>
const T& entry(const flatbuffers::Vector<flatbuffers::Offset<T>>* list, int64_t index, const char* what) {
  if (index < 0 || static_cast<size_t>(index) >= length_of(list)) fail("there is no ", what, " ", index);
  return *list->Get(index);
}

std::span<const std::byte> buffer_of(const File& file, uint32_t index);

/// Throws for an element type that Sinew lacks.
DType stored_dtype(const schema::Tensor& tensor);
/// With the free sides of its signature.
Shape declared_shape(const schema::Tensor& tensor);
std::optional<Quantization> grid_of(const schema::Tensor& tensor);

/// A tensor whose numbers the file holds, which loads dense, and as floats if it is quantised.
std::optional<Value> constant_of(const File& file, const schema::Tensor& tensor);

/// `stored` has the elements that the sparse encoding lists, in its order.
Tensor densify(const schema::Sparsity& sparsity, const Tensor& stored, const Shape& shape);

}  // namespace sinew::tflite
