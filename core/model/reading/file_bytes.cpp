#include "core/model/reading/file_bytes.h"

#include <sys/mman.h>

namespace sinew {
namespace {

static_assert(std::endian::native == std::endian::little, "models store their tensors little-endian");

/// Page faults are most of the cost of reading a cached file. This is only advice, so it may fail.
void prefer_huge_pages(std::byte* start, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  void* first = start;
  if (std::align(kHugePage, kHugePage, first, bytes))
    madvise(first, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

FileBytes FileBytes::zeros(size_t size) {
  FileBytes file{allocate_host(size), size};
  prefer_huge_pages(file.data(), size);
  return file;
}

FileBytes FileBytes::copy_of(std::string_view text) {
  FileBytes file = zeros(text.size());
  std::copy(text.begin(), text.end(), reinterpret_cast<char*>(file.data()));
  return file;
}

FileBytes FileBytes::read(const std::string& path, const std::function<void(size_t)>& check, Links links) {
  FileBytes file;
  const auto allocate = [&](size_t size) {
    check(size);
    try {
      file = zeros(size);
    } catch (const Error&) {
      fail(ErrorKind::Unreadable, "cannot read ", path, ": there is not enough memory for its ", size,
           " bytes");
    }
    return file.data();
  };
  read_file(path, allocate, links);
  return file;
}

Tensor FileBytes::tensor_at(std::string_view part, const TensorType& type) const {
  if (type.bytes() == 0) return Tensor(type);
  const auto offset = static_cast<size_t>(part.data() - text().data());
  // A bool that is neither 0 nor 1 is undefined in C++.
  if (type.dtype == DType::Bool) return Tensor({DType::UInt8, type.shape}, storage, offset).as(DType::Bool);
  if (offset % size_of(type.dtype) == 0) return {type, storage, offset};
  const Tensor copy(type);
  part.copy(copy.data<char>(), copy.bytes());
  return copy;
}

}  // namespace sinew
