#include "core/model/read.h"

#include "core/base/text.h"
#include "core/model/appended_metadata.h"
#include "core/model/onnx/reader.h"
#include "core/model/tflite/reader.h"

namespace sinew {
namespace {

/// MediaPipe puts a few bytes of padding before the first entry.
bool is_zip(std::string_view start) { return start.substr(0, 8).find("PK\3\4") != std::string_view::npos; }

/// A damaged file may hold any bytes in its names. From here on, they are safe to show anywhere.
Graph with_printable_names(Graph graph) {
  for (Value& value : graph.values) value.name = printable(value.name);
  for (Node& node : graph.nodes) {
    node.op = printable(node.op);
    node.name = printable(node.name);
    for (auto& [name, attribute] : node.attributes) {
      if (auto* text = std::get_if<std::string>(&attribute)) *text = printable(*text);
    }
  }
  return graph;
}

}  // namespace

ModelFormat format_of(std::string_view start, const std::string& path) {
  start = start.substr(0, kFormatBytes);
  if (start.empty()) fail(ErrorKind::Model, path, " is empty: download it again");
  // A TFLite file may have a zip archive of labels after it.
  if (is_tflite(start)) return ModelFormat::Tflite;
  if (is_zip(start)) return ModelFormat::Bundle;
  // ONNX has no signature, but starts with the tag of one of a model's fields.
  if (std::string_view("\x08\x12\x1a\x22\x28\x32\x3a\x42\x72").find(start[0]) != std::string_view::npos)
    return ModelFormat::Onnx;
  if (start.starts_with("version https://git-lfs"))
    fail(ErrorKind::Model, path, " is a Git LFS pointer, not the model itself: run `git lfs pull`");
  if (start.find("<!") != std::string_view::npos || start.starts_with("<html"))
    fail(ErrorKind::Model, path, " is a web page, not a model: download the raw file");
  fail(ErrorKind::Model, path, " is not an ONNX or TFLite model, nor a MediaPipe .task bundle");
}

Graph read_model(const FileBytes& file, const std::string& path) {
  const ModelFormat format = format_of(file.text(), path);
  try {
    if (format != ModelFormat::Tflite) return with_printable_names(read_onnx(file, path));
    Graph graph = with_printable_names(read_tflite(file, path));
    graph.metadata.merge(appended_metadata(file.text()));
    return graph;
  } catch (const Error& error) {
    fail(ErrorKind::Model, path, ": ", printable(error.what()));
  } catch (const std::bad_alloc&) {
    fail(path, ": there is not enough memory to read it");
  }
}

}  // namespace sinew
