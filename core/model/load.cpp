#include "core/model/load.h"

#include <glib.h>

#include <fstream>
#include <optional>

#include "core/base/limits.h"
#include "core/model/bundle.h"
#include "core/model/read.h"

namespace sinew {
namespace {

/// Empty unless the path is a regular file that can be opened.
std::optional<std::string> start_of(const std::string& path) {
  if (!g_file_test(path.c_str(), G_FILE_TEST_IS_REGULAR)) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::string start(kFormatBytes, '\0');
  if (!file || file.read(start.data(), kFormatBytes).bad()) return std::nullopt;
  return start.substr(0, file.gcount());
}

FileBytes read_model_file(const std::string& path) {
  return FileBytes::read(path, [&](size_t size) {
    if (size > kMaxModelBytes) {
      fail(ErrorKind::Model, path, " has ", size, " bytes, which is over the limit of ", kMaxModelBytes >> 30,
           " GiB for a model file");
    }
    // A video that is named by mistake could fill a small board's memory.
    if (const std::optional<std::string> start = start_of(path)) format_of(*start, path);
  });
}

/// The length of the leading part of `path` that names a file. All of it, unless it leads into a bundle.
size_t file_part(const std::string& path) {
  if (g_file_test(path.c_str(), G_FILE_TEST_EXISTS)) return path.size();
  for (size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    if (g_file_test(path.substr(0, slash).c_str(), G_FILE_TEST_IS_REGULAR)) return slash;
  }
  return path.size();
}

}  // namespace

std::shared_ptr<const Graph> load_model(const std::string& path) {
  const std::string file = path.substr(0, file_part(path));
  FileBytes bytes = read_model_file(file);
  if (format_of(bytes.text(), file) == ModelFormat::Bundle) {
    bytes = Bundle(bytes, file).unpack(path.substr(std::min(file.size() + 1, path.size())));
  } else if (file != path) {
    fail(ErrorKind::NotFound, "cannot open ", path, ": ", file, " is neither a folder nor a bundle");
  }
  return std::make_shared<Graph>(read_model(bytes, path));
}

std::optional<FileBytes> load_onnx_file(const std::string& path) {
  const std::optional<std::string> start = start_of(path);
  if (!start || format_of(*start, path) != ModelFormat::Onnx) return std::nullopt;
  return read_model_file(path);
}

std::vector<std::string> bundled_models(const std::string& path) {
  const std::optional<std::string> start = start_of(path);
  if (!start || format_of(*start, path) != ModelFormat::Bundle) return {};
  return Bundle(read_model_file(path), path).model_paths();
}

}  // namespace sinew
