#include "core/model/load.h"

#include <glib.h>
#include <sys/mman.h>

#include "core/base/file.h"
#include "core/model/onnx/reader.h"
#include "core/model/tflite/reader.h"
#include "core/model/zip.h"

namespace sinew {
namespace {

// Neither protobuf nor FlatBuffers can address more. Larger ONNX models keep their weights in other files.
constexpr size_t kMaxFileBytes = size_t{1} << 31;

/// Page faults are most of the cost of reading a cached file. This is only advice, so it may fail.
void prefer_huge_pages(std::byte* start, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  void* first = start;
  if (std::align(kHugePage, kHugePage, first, bytes))
    madvise(first, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

/// Held in memory rather than mapped, because people overwrite a model while it runs.
struct Contents {
  std::shared_ptr<Storage> storage;
  size_t size = 0;

  std::byte* allocate(const std::string& path, size_t bytes) {
    if (bytes > kMaxFileBytes)
      fail(path, " is over the limit of ", kMaxFileBytes >> 30, " GiB for a model file");
    storage = allocate_host(size = bytes);
    prefer_huge_pages(storage->host_address(), size);
    return storage->host_address();
  }
  std::span<const std::byte> bytes() const { return {storage->host_address(), size}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(storage->host_address()), size}; }
  bool is_bundle() const { return !is_tflite(bytes()) && is_zip(bytes()); }
};

Contents read_contents(const std::string& path) {
  Contents contents;
  read_file(path, [&](size_t size) { return contents.allocate(path, size); });
  return contents;
}

/// The length of the leading part of `path` that names a file. All of it, unless it leads into a bundle.
size_t file_part(const std::string& path) {
  if (g_file_test(path.c_str(), G_FILE_TEST_EXISTS)) return path.size();
  for (size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    if (g_file_test(path.substr(0, slash).c_str(), G_FILE_TEST_IS_REGULAR)) return slash;
  }
  return path.size();
}

std::vector<ZipEntry> models_in(const Contents& bundle, const std::string& path) try {
  std::vector<ZipEntry> entries = zip_entries(bundle.bytes());
  std::erase_if(entries, [](const ZipEntry& entry) { return !entry.name.ends_with(".tflite"); });
  return entries;
} catch (const Error& error) {
  fail(path, ": ", error.what());
}

std::vector<std::string> paths_of(const std::vector<ZipEntry>& entries, const std::string& bundle) {
  std::vector<std::string> paths;
  for (const ZipEntry& entry : entries) paths.push_back(bundle + "/" + entry.name);
  return paths;
}

/// With no name, the bundle's only model.
Contents unpack(const Contents& bundle, const std::string& path, const std::string& name) {
  const std::vector<ZipEntry> entries = models_in(bundle, path);
  if (entries.empty()) {
    fail(path,
         " is a zip archive with no TFLite model in it. If it is a PyTorch or Keras checkpoint, "
         "export it to ONNX or TFLite");
  }
  for (const ZipEntry& entry : entries) {
    if (entry.name != name && !(name.empty() && entries.size() == 1)) continue;
    Contents model;
    try {
      extract(entry, model.allocate(entry.name, entry.size));
    } catch (const Error& error) {
      fail(path, ": ", error.what());
    }
    if (!is_tflite(model.bytes())) fail(path, "/", entry.name, " is not a TFLite model");
    return model;
  }
  fail(path, name.empty() ? " holds several models" : " holds no " + name,
       ". Name one of: ", join(paths_of(entries, path)));
}

/// ONNX has no signature, but starts with the tag of one of a model's fields.
void require_onnx(std::string_view text, const std::string& path) {
  if (text.empty()) fail(path, " is empty: download it again");
  if (std::string_view("\x08\x12\x1a\x22\x28\x32\x3a\x42\x72").find(text[0]) != std::string_view::npos)
    return;
  if (text.starts_with("version https://git-lfs")) {
    fail(path, " is a Git LFS pointer, not the model itself: run `git lfs pull`");
  }
  if (text.substr(0, 64).find("<!") != std::string_view::npos || text.starts_with("<html")) {
    fail(path, " is a web page, not a model: download the raw file");
  }
  fail(path, " is not an ONNX or TFLite model, nor a MediaPipe .task bundle");
}

}  // namespace

std::shared_ptr<const Graph> load_model(const std::string& path) {
  const std::string file = path.substr(0, file_part(path));
  Contents contents = read_contents(file);
  if (contents.is_bundle()) {
    contents = unpack(contents, file, path.substr(std::min(file.size() + 1, path.size())));
  } else if (file != path) {
    fail("cannot open ", path, ": ", file, " is neither a folder nor a bundle");
  }
  if (is_tflite(contents.bytes()))
    return std::make_shared<Graph>(read_tflite(contents.storage, contents.size, path));
  require_onnx(contents.text(), path);
  try {
    return std::make_shared<Graph>(read_onnx(contents.storage, 0, contents.size, path));
  } catch (const Error& error) {
    fail(path, ": ", error.what());
  }
}

std::vector<std::string> bundled_models(const std::string& path) {
  if (file_part(path) != path.size()) return {};
  const Contents contents = read_contents(path);
  return contents.is_bundle() ? paths_of(models_in(contents, path), path) : std::vector<std::string>{};
}

}  // namespace sinew
