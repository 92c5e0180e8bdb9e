#include "core/model/onnx/external_files.h"

#include <glib.h>

#include <cstdlib>

#include "core/model/reading/relative_path.h"

namespace sinew::onnx {
namespace {

/// With every link followed. Empty if there is no such file.
std::string real_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : "";
}

std::string folder_of(const std::string& path) {
  g_autofree char* folder = g_path_get_dirname(path.c_str());
  return folder;
}

bool is_inside(const std::string& path, const std::string& folder) {
  return !folder.empty() && path.starts_with(folder.ends_with('/') ? folder : folder + "/");
}

/// A model that is a link has two folders: the link's and the real file's. In a download cache, both the
/// model and its data are links into the second.
std::vector<std::string> folders_of(const std::string& model_path) {
  std::vector<std::string> folders;
  if (std::string own = real_path(folder_of(model_path)); !own.empty()) folders.push_back(std::move(own));
  if (const std::string model = real_path(model_path); !model.empty()) folders.push_back(folder_of(model));
  return folders;
}

std::string resolve(std::string_view location, const std::string& model_path) {
  const std::string subject = "external data '" + shortened(location) + "'";
  if (!stays_below(location)) fail(subject, " lies outside the model's folder");
  const std::vector<std::string> folders = folders_of(model_path);
  for (const std::string& folder : folders) {
    std::string real = real_path(concat(folder, "/", location));
    if (real.empty()) continue;
    if (std::none_of(folders.begin(), folders.end(), [&](const auto& own) { return is_inside(real, own); }))
      fail(subject, " lies outside the model's folder");
    return real;
  }
  fail(ErrorKind::NotFound, subject, " is missing; put it beside the model");
}

}  // namespace

const FileBytes& ExternalFiles::open(std::string_view location) {
  if (const auto known = by_location_.find(location); known != by_location_.end()) return *known->second;
  const std::string real = resolve(location, model_path_);
  FileBytes& file = by_real_path_[real];
  const auto pay = [&](size_t size) { bytes_.take(size); };
  // A link on the real path was put there after the check, and could lead anywhere.
  if (!file.storage) file = FileBytes::read(real, pay, Links::Refused);
  by_location_.emplace(location, &file);
  return file;
}

}  // namespace sinew::onnx
