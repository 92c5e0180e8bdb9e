#include "core/model/onnx/weights.h"

#include <glib.h>

#include <charconv>
#include <cstring>

#include "core/base/file.h"

namespace sinew::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores its tensors little-endian");

/// A bool that is neither 0 nor 1 is undefined in C++.
Tensor with_clean_bools(Tensor tensor) {
  if (tensor.dtype() != DType::Bool) return tensor;
  for (uint8_t& byte : std::span(tensor.data<uint8_t>(), tensor.count())) byte = byte != 0;
  return tensor;
}

std::shared_ptr<const Constant> from_numbers(const TensorProto& proto) {
  if (std::ssize(proto.numbers) != proto.type.shape.count())
    fail("tensor '", proto.name, "' is ", proto.type, ", but has ", proto.numbers.size(), " numbers");
  const Tensor tensor(proto.type);
  const size_t size = size_of(tensor.dtype());
  for (size_t i = 0; i < proto.numbers.size(); ++i)
    std::memcpy(tensor.data() + i * size, &proto.numbers[i], size);
  return Constant::of(with_clean_bools(tensor));
}

std::shared_ptr<const Constant> from_runs(const Declaration& proto, const std::vector<std::string_view>& runs,
                                          const std::shared_ptr<Storage>& storage) {
  const TensorType& type = proto.type;
  size_t bytes = 0;
  for (const std::string_view run : runs) bytes += run.size();
  if (bytes != type.bytes()) fail("tensor '", proto.name, "' is ", type, ", but has ", bytes, " bytes");
  if (runs.size() == 1 && type.dtype != DType::Bool &&
      reinterpret_cast<uintptr_t>(runs[0].data()) % size_of(type.dtype) == 0) {
    return Constant::of(
        {type, storage,
         static_cast<size_t>(runs[0].data() - reinterpret_cast<char*>(storage->host_address()))});
  }
  const auto copy = [type, runs, keep_alive = storage] {
    const Tensor tensor(type);
    char* to = tensor.data<char>();
    for (const std::string_view run : runs) to = std::copy(run.begin(), run.end(), to);
    return with_clean_bools(tensor);
  };
  return std::make_shared<Constant>(Constant{Constant::new_key(), copy});
}

size_t external_number(const TensorProto& proto, const std::string& key, size_t fallback) {
  const auto found = proto.external.find(key);
  if (found == proto.external.end()) return fallback;
  const char* end = found->second.data() + found->second.size();
  size_t number = 0;
  const auto [stop, error] = std::from_chars(found->second.data(), end, number);
  if (error != std::errc() || stop != end)
    fail("tensor '", proto.name, "' has the ", key, " '", found->second, "'");
  return number;
}

std::string taken(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, g_free);
  return text ? text : "";
}

/// Empty if there is no such file.
std::string real_path(const std::string& path) { return taken(realpath(path.c_str(), nullptr)); }
std::string folder_of(const std::string& path) { return taken(g_path_get_dirname(path.c_str())); }

bool is_inside(const std::string& path, const std::string& folder) {
  return !folder.empty() && path.starts_with(folder.ends_with('/') ? folder : folder + "/");
}

}  // namespace

std::shared_ptr<const Constant> Weights::constant(const TensorProto& proto) {
  if (!proto.type.shape.is_fixed()) fail("tensor '", proto.name, "' has a negative side");
  if (proto.external.contains("location")) return external(proto);
  return proto.numbers.empty() ? from_runs(proto, proto.runs, file_) : from_numbers(proto);
}

std::shared_ptr<const Constant> Weights::external(const TensorProto& proto) {
  const std::string& location = proto.external.at("location");
  const File& file = open(location);
  const size_t offset = external_number(proto, "offset", 0);
  const size_t length = external_number(proto, "length", proto.type.bytes());
  if (offset > file.size || length > file.size - offset)
    fail("external data '", location, "' is truncated: tensor '", proto.name, "' lies past its end");
  return from_runs(proto, {{reinterpret_cast<char*>(file.storage->host_address()) + offset, length}},
                   file.storage);
}

const Weights::File& Weights::open(const std::string& location) {
  const std::string folder = folder_of(path_);
  const bool climbs = location.starts_with('/') || ("/" + location + "/").find("/../") != std::string::npos;
  const std::string real = climbs ? "" : real_path(folder + "/" + location);
  if (!climbs && real.empty()) fail("external data '", location, "' is missing; put it beside the model");
  // In a download cache, both the model and its data are links into one other folder.
  const std::string model = real_path(path_);
  if (!is_inside(real, real_path(folder)) && (model.empty() || !is_inside(real, folder_of(model))))
    fail("external data '", location, "' lies outside the model's folder");
  File& file = external_files_[real];
  if (!file.storage) {
    read_file(real, [&](size_t size) {
      file = {allocate_host(size), size};
      return file.storage->host_address();
    });
  }
  return file;
}

}  // namespace sinew::onnx
