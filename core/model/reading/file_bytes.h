#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/base/file.h"
#include "core/base/tensor.h"

namespace sinew {

/// A file's contents, of which tensors can be views. They are held in memory rather than mapped, because
/// people overwrite a model while it runs.
struct FileBytes {
  std::shared_ptr<Storage> storage;
  size_t size = 0;

  static FileBytes zeros(size_t size);
  static FileBytes copy_of(std::string_view text);
  /// `check` is given the file's size before anything is allocated, and may throw. Errors name the path.
  static FileBytes read(const std::string& path, const std::function<void(size_t)>& check,
                        Links links = Links::Followed);

  std::byte* data() const { return storage->host_address(); }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size}; }

  /// The tensor whose little-endian elements start where `part` of the text does, and lie within it. It is a
  /// view if they are aligned.
  Tensor tensor_at(std::string_view part, const TensorType& type) const;
};

}  // namespace sinew
