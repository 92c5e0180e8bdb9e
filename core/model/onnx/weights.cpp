#include "core/model/onnx/weights.h"

#include <charconv>

#include "core/model/reading/relative_path.h"

namespace sinew::onnx {
namespace {

std::shared_ptr<const Constant> lazy(std::function<Tensor()> load) {
  return std::make_shared<Constant>(Constant{Constant::new_key(), std::move(load)});
}

std::shared_ptr<const Constant> from_run(const Declaration& proto, std::string_view run,
                                         const FileBytes& file) {
  if (run.size() != proto.type.bytes())
    fail("tensor '", shortened(proto.name), "' is ", proto.type, ", but has ", run.size(), " bytes");
  return lazy([file, run, type = proto.type] { return file.tensor_at(run, type); });
}

size_t parse_size(const Declaration& proto, const char* key, std::string_view text) {
  const char* end = text.data() + text.size();
  size_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end)
    fail("tensor '", shortened(proto.name), "' has the ", key, " '", shortened(text), "'");
  return number;
}

}  // namespace

Value Weights::constant(const TensorProto& proto) {
  if (!proto.type.shape.is_fixed()) fail("tensor '", shortened(proto.name), "' has a negative side");
  const bool is_half = proto.type.dtype == DType::Float16;
  Value value{.type = {is_half ? DType::Float32 : proto.type.dtype, proto.type.shape}};
  quotas_.take_constant(proto.name, value.type);
  value.constant = stored(proto);
  if (is_half) value.constant = lazy([half = value.constant] { return half->load().as(DType::Float32); });
  return value;
}

std::shared_ptr<const Constant> Weights::stored(const TensorProto& proto) {
  if (proto.external) return external(proto, *proto.external);
  return proto.only_run ? from_run(proto, *proto.only_run, file_) : Constant::of(gather_elements(proto));
}

std::shared_ptr<const Constant> Weights::external(const TensorProto& proto, const ExternalData& place) {
  const size_t offset = place.offset ? parse_size(proto, "offset", *place.offset) : 0;
  const size_t length = place.length ? parse_size(proto, "length", *place.length) : proto.type.bytes();
  const FileBytes& file = external_files_.open(place.location);
  if (offset > file.size || length > file.size - offset) {
    fail("external data '", shortened(place.location), "' is truncated: tensor '", shortened(proto.name),
         "' lies past its end");
  }
  return from_run(proto, file.text().substr(offset, length), file);
}

}  // namespace sinew::onnx
