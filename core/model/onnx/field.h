#pragma once

#include <functional>
#include <protozero/pbf_reader.hpp>
#include <string_view>

#include "core/ops/graph.h"

namespace sinew::onnx {

/// One field of a protobuf message. protozero only asserts that a field has the wire type asked for, so this
/// checks.
class Field {
 public:
  explicit Field(protozero::pbf_reader& reader);

  int64_t integer() const;
  /// A string, a message, or the bytes of floats, packed or single.
  std::string_view bytes() const;

  /// Of a repeated field, which holds one integer or many.
  size_t integer_count() const;
  void for_each_integer(const std::function<void(int64_t)>& visit) const;
  void append_to(Floats& list) const;

  const uint32_t number;

 private:
  bool is_varint_;
  int64_t integer_ = 0;
  std::string_view bytes_;
};

/// Throws an Error on bytes that are not a message, and when `visit` takes a field for another type.
void for_each_field(std::string_view message, const std::function<void(const Field&)>& visit);

}  // namespace sinew::onnx
