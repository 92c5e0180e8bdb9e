#include "core/model/npy.h"

#include <charconv>

#include "core/base/file.h"
#include "core/base/limits.h"
#include "core/base/text.h"

namespace sinew {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;
/// NumPy itself reads none over 10,000 bytes.
constexpr size_t kLongestHeader = 1 << 20;
/// In the order of DType.
constexpr std::array<std::string_view, 12> kTypeCodes{"f4", "f2", "f8", "i1", "u1", "i2",
                                                      "u2", "i4", "u4", "i8", "u8", "b1"};

/// What follows `'key':` in the header's dictionary.
std::string_view field(std::string_view header, const std::string& key) {
  const size_t place = header.find(key);
  const size_t start = header.find_first_not_of(' ', header.find(':', place) + 1);
  if (place == std::string_view::npos || start == std::string_view::npos)
    fail("its header lacks '", key, "'");
  return header.substr(start);
}

DType parse_dtype(std::string_view code) {
  const auto found =
      std::find(kTypeCodes.begin(), kTypeCodes.end(), code.substr(std::min<size_t>(1, code.size())));
  if (found == kTypeCodes.end() || std::string_view("<>|=").find(code[0]) == std::string_view::npos)
    fail("its element type '", printable(code.substr(0, 16)), "' is not supported");
  return static_cast<DType>(found - kTypeCodes.begin());
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos) fail("its shape is damaged");
  Shape shape;
  for (text.remove_prefix(1); text.remove_prefix(text.find_first_not_of(", L")), text[0] != ')';) {
    int64_t side = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), side);
    if (error != std::errc() || side < 0) fail("its shape is damaged");
    shape.push_back(side);
    text.remove_prefix(end - text.data());
  }
  return shape;
}

/// The place in a column-major file of a row-major element.
int64_t column_major_place(const Shape& shape, int64_t index) {
  int64_t place = 0;
  for (int axis = shape.rank() - 1; axis >= 0; index /= shape[axis--])
    place = place * shape[axis] + index % shape[axis];
  return place;
}

Tensor rearranged(const Tensor& stored, bool is_column_major, bool is_big_endian) {
  const Tensor tensor(stored.type());
  const size_t size = size_of(tensor.dtype());
  for (int64_t index = 0; index < tensor.count(); ++index) {
    std::byte* element = tensor.data() + index * size;
    const int64_t place = is_column_major ? column_major_place(tensor.shape(), index) : index;
    std::copy_n(stored.data() + place * size, size, element);
    if (is_big_endian) std::reverse(element, element + size);
  }
  return tensor;
}

}  // namespace

Tensor parse_npy(const FileBytes& file) {
  const std::string_view text = file.text();
  if (text.size() < 12 || !text.starts_with(kMagic)) fail("it is not a NumPy .npy file");
  const int version = static_cast<uint8_t>(text[6]);
  if (version < 1 || version > 3) fail("its version, ", version, ", is not supported");
  const size_t start = version == 1 ? 10 : 12;
  size_t length = 0;
  for (size_t i = start; i-- > 8;) length = length << 8 | static_cast<uint8_t>(text[i]);
  if (length > text.size() - start) fail("it is truncated");
  const std::string_view header = text.substr(start, length);
  const std::string_view data = text.substr(start + length);

  const std::string_view quoted = field(header, "descr").substr(1);
  const std::string_view code = quoted.substr(0, quoted.find_first_of("'\""));
  const TensorType type{parse_dtype(code), parse_shape(field(header, "shape"))};
  if (type.bytes() > kMaxTensorBytes)
    fail("it is ", type, ", which is over the limit of ", kMaxTensorBytes >> 30, " GiB for one tensor");
  if (data.size() < type.bytes()) fail("it is truncated: ", type, " needs ", type.bytes(), " bytes");

  const Tensor stored = file.tensor_at(data, type);
  const bool is_column_major = field(header, "fortran_order").starts_with("True");
  return is_column_major || code[0] == '>' ? rearranged(stored, is_column_major, code[0] == '>') : stored;
}

Tensor read_npy(const std::string& path) {
  const FileBytes file = FileBytes::read(path, [&](size_t size) {
    if (size <= kMaxTensorBytes + kLongestHeader) return;
    fail(ErrorKind::Unreadable, path, " has ", size, " bytes, which is over the limit of ",
         kMaxTensorBytes >> 30, " GiB for one tensor");
  });
  try {
    return parse_npy(file);
  } catch (const Error& error) {
    fail(ErrorKind::Unreadable, "cannot read ", path, ": ", error.what());
  }
}

void write_npy(const std::string& path, const Tensor& tensor) {
  if (!tensor.on_host()) fail("cannot write ", path, ": the tensor is not in host memory");
  std::string header =
      concat("{'descr': '", size_of(tensor.dtype()) == 1 ? '|' : '<',
             kTypeCodes[static_cast<int>(tensor.dtype())], "', 'fortran_order': False, 'shape': (",
             join(tensor.shape()), tensor.shape().rank() == 1 ? "," : "", kOwnNpyHeaderEnd);
  const size_t unpadded = kMagic.size() + 4 + header.size() + 1;
  header += std::string(-unpadded % kHeaderAlignment, ' ') + '\n';
  std::string file = concat(kMagic, '\1', '\0', static_cast<char>(header.size()),
                            static_cast<char>(header.size() >> 8), header);
  write_file_atomically(path, file.append(tensor.data<char>(), tensor.bytes()));
}

}  // namespace sinew
