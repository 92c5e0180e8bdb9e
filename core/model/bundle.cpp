#include "core/model/bundle.h"

#include "core/model/reading/quota.h"
#include "core/model/reading/relative_path.h"
#include "core/model/tflite/reader.h"

namespace sinew {
namespace {

std::vector<ZipEntry> models_in(std::string_view archive) {
  std::vector<ZipEntry> entries = zip_entries(archive);
  // An archive made on a Mac shadows each file with one of attributes.
  std::erase_if(entries, [](const ZipEntry& entry) {
    return !entry.name.ends_with(".tflite") || entry.name.starts_with("__MACOSX/");
  });
  Quota("models", kMaxBundledModels).take(entries.size());
  // The names become paths, from which other code finds files that belong to a model.
  for (const ZipEntry& entry : entries) {
    if (!stays_below(entry.name)) fail("its entry '", printable(entry.name), "' is not a path inside it");
  }
  return entries;
}

FileBytes unpack_model(const ZipEntry& entry) {
  if (entry.size > kMaxModelBytes) {
    fail(entry.name, " unpacks to ", entry.size, " bytes, which is over the limit of ", kMaxModelBytes >> 30,
         " GiB for a model file");
  }
  FileBytes model = extract(entry);
  if (!is_tflite(model.text())) fail(entry.name, " is not a TFLite model");
  return model;
}

}  // namespace

Bundle::Bundle(FileBytes file, std::string path) : file_(std::move(file)), path_(std::move(path)) {
  try {
    models_ = models_in(file_.text());
  } catch (const Error& error) {
    fail(path_, ": ", error.what());
  }
}

std::vector<std::string> Bundle::model_paths() const {
  std::vector<std::string> paths;
  for (const ZipEntry& entry : models_) paths.push_back(concat(path_, "/", entry.name));
  return paths;
}

FileBytes Bundle::unpack(std::string_view name) const {
  if (models_.empty()) {
    fail(path_,
         " is a zip archive with no TFLite model in it. If it is a PyTorch or Keras checkpoint, "
         "export it to ONNX or TFLite");
  }
  const auto found = std::find_if(models_.begin(), models_.end(), [&](const ZipEntry& entry) {
    return name.empty() ? models_.size() == 1 : entry.name == name;
  });
  if (found == models_.end()) {
    fail(path_, name.empty() ? " holds several models" : " holds no ", name,
         ". Name one of: ", join(model_paths()));
  }
  try {
    return unpack_model(*found);
  } catch (const Error& error) {
    fail(path_, ": ", error.what());
  }
}

}  // namespace sinew
