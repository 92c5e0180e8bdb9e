#include "core/model/onnx/field.h"

#include <cstring>

namespace sinew::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

void require(bool condition) {
  if (!condition) fail("the file is damaged, or is not an ONNX model");
}

}  // namespace

Field::Field(protozero::pbf_reader& reader)
    : number(reader.tag()), is_varint_(reader.wire_type() == Wire::varint) {
  if (is_varint_) {
    integer_ = reader.get_int64();
  } else if (reader.wire_type() == Wire::length_delimited) {
    const protozero::data_view view = reader.get_view();
    bytes_ = {view.data(), view.size()};
  } else {
    const char* start = reader.data().data();
    reader.skip();
    bytes_ = {start, reader.data().data()};
  }
}

int64_t Field::integer() const {
  require(is_varint_);
  return integer_;
}

std::string_view Field::bytes() const {
  require(!is_varint_);
  return bytes_;
}

size_t Field::integer_count() const {
  const auto ends_integer = [](char byte) { return (byte & 0x80) == 0; };
  return is_varint_ ? 1 : std::count_if(bytes_.begin(), bytes_.end(), ends_integer);
}

void Field::for_each_integer(const std::function<void(int64_t)>& visit) const {
  if (is_varint_) return visit(integer_);
  const char* end = bytes_.data() + bytes_.size();
  for (const char* at = bytes_.data(); at < end;)
    visit(static_cast<int64_t>(protozero::decode_varint(&at, end)));
}

void Field::append_to(Floats& list) const {
  require(bytes().size() % sizeof(float) == 0);
  for (size_t at = 0; at < bytes_.size(); at += sizeof(float))
    std::memcpy(&list.emplace_back(), bytes_.data() + at, sizeof(float));
}

void for_each_field(std::string_view message, const std::function<void(const Field&)>& visit) {
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) visit(Field(reader));
  } catch (const protozero::end_of_buffer_exception&) {
    fail("the file is truncated, or is not an ONNX model");
  } catch (const protozero::exception&) {
    require(false);
  }
}

}  // namespace sinew::onnx
