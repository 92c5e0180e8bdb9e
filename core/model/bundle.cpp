#include "core/model/bundle.h"

#include "core/base/text.h"
#include "core/model/archive.h"
#include "core/model/reading/quota.h"
#include "core/model/reading/relative_path.h"
#include "core/model/tflite/reader.h"

namespace sinew {
namespace {

std::vector<std::string> models_in(std::string_view archive) {
  std::vector<std::string> names;
  Quota quota("models", kMaxBundledModels);
  for (ArchiveReader entry(archive); entry.next();) {
    // An archive made on a Mac shadows each file with one of attributes.
    if (!entry.name().ends_with(".tflite") || entry.name().starts_with("__MACOSX/")) continue;
    quota.take(1);
    // The names become paths, from which other code finds files that belong to a model.
    if (!stays_below(entry.name())) fail("its entry '", shortened(entry.name()), "' is not a path inside it");
    names.push_back(printable(entry.name()));
  }
  return names;
}

FileBytes unpack_model(std::string_view archive, const std::string& name) {
  ArchiveReader entry(archive);
  while (entry.next() && printable(entry.name()) != name) continue;
  if (entry.size() > kMaxModelBytes) {
    fail(name, " unpacks to ", entry.size(), " bytes, which is over the limit of ", kMaxModelBytes >> 30,
         " GiB for a model file");
  }
  FileBytes model = entry.unpack();
  if (!is_tflite(model.text())) fail(name, " is not a TFLite model");
  return model;
}

}  // namespace

Bundle::Bundle(FileBytes file, std::string path) : file_(std::move(file)), path_(std::move(path)) {
  try {
    models_ = models_in(file_.text());
  } catch (const Error& error) {
    fail(ErrorKind::Model, path_, ": ", error.what());
  }
}

std::vector<std::string> Bundle::model_paths() const {
  std::vector<std::string> paths;
  for (const std::string& name : models_) paths.push_back(concat(path_, "/", name));
  return paths;
}

FileBytes Bundle::unpack(std::string_view name) const {
  if (models_.empty()) {
    fail(ErrorKind::Model, path_,
         " is a zip archive with no TFLite model in it. If it is a PyTorch or Keras checkpoint, "
         "export it to ONNX or TFLite");
  }
  const auto found =
      name.empty() && models_.size() == 1 ? models_.begin() : std::ranges::find(models_, printable(name));
  if (found == models_.end()) {
    fail(name.empty() ? ErrorKind::Model : ErrorKind::NotFound, path_,
         name.empty() ? " holds several models" : " holds no ", name, ". Name one of: ", join(model_paths()));
  }
  try {
    return unpack_model(file_.text(), *found);
  } catch (const Error& error) {
    fail(ErrorKind::Model, path_, ": ", error.what());
  }
}

}  // namespace sinew
