#include "tools/pose/outputs.h"

#include <algorithm>

#include "core/base/error.h"
#include "tools/pose/sinks.h"

namespace sinew::tools {
namespace {

/// `jsonl` or `csv`, for a file whose format the user has not given.
std::string format_by_name(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == "csv") return "csv";
  if (extension.empty() || extension == "jsonl" || extension == "ndjson" || extension == "json")
    return "jsonl";
  fail("will not write poses to ", path, ", as Sinew has no .", extension,
       " format for them. Name a .csv or .jsonl file, or give --format");
}

}  // namespace

Outputs::Outputs(const PoseOptions& options, const Skeleton& skeleton)
    : options_(options), format_{options.format == "csv", skeleton}, paths_(options.inputs, options.force) {
  if (!options.output.empty() && !is_folder(options.output)) {
    if (options.has_many_inputs) fail("with several inputs, -o must name a folder");
    check_file_type(extension_of(options.output));
    picture_paths_[&options.inputs.front()] = claim_common(options.output, OutputKind::Picture);
  }

  const std::string& path = options.poses;
  if (path.empty() || is_folder(path)) return;
  if (options.format.empty()) format_.is_csv = format_by_name(path) == "csv";
  format_.names_inputs = options.has_many_inputs;
  common_poses_ =
      std::make_unique<PoseFile>(path == "-" ? path : claim_common(path, OutputKind::Poses), format_, paths_);
}

/// A folder that exists, a path that ends in a slash or, with many inputs, one with no extension.
bool Outputs::is_folder(const std::string& given) const {
  if (g_file_test(given.c_str(), G_FILE_TEST_EXISTS)) return g_file_test(given.c_str(), G_FILE_TEST_IS_DIR);
  return given.ends_with('/') || (options_.has_many_inputs && given != "-" && extension_of(given).empty());
}

std::string Outputs::claim_common(const std::string& path, OutputKind kind) {
  paths_.claim(path);
  // A camera takes another name, so only for files is it known now that the path will not do.
  if (std::ranges::all_of(options_.inputs, [](const Input& input) { return input.path().has_value(); }))
    paths_.check_replaceable(path, kind);
  return path;
}

PoseFile* Outputs::poses_for(const Input& input, bool is_live) {
  if (common_poses_) {
    common_poses_->open(is_live || std::ranges::any_of(options_.inputs, &Input::is_known_to_be_live));
    return common_poses_.get();
  }
  if (options_.poses.empty()) return nullptr;
  std::unique_lock lock(mutex_);
  if (!own_poses_.contains(&input)) {
    const std::string path = paths_.claim_in(options_.poses, input, format_.is_csv ? ".csv" : ".jsonl");
    own_poses_.try_emplace(&input, path, format_, paths_);
  }
  PoseFile& poses = own_poses_.at(&input);
  lock.unlock();
  poses.open(is_live);
  return &poses;
}

std::unique_ptr<PendingFile> Outputs::picture_for(const Input& input, bool is_photo, bool is_live) {
  if (options_.output.empty()) return nullptr;
  const std::lock_guard lock(mutex_);
  std::string& path = picture_paths_[&input];
  if (path.empty()) {
    const std::string type = default_file_type(extension_of(input.file_name()), is_photo);
    path = paths_.claim_in(options_.output, input, "-pose." + type);
  }
  const auto content = is_live ? PendingFile::Content::Recording : PendingFile::Content::Repeatable;
  return std::make_unique<PendingFile>(path, OutputKind::Picture, content, paths_);
}

void Outputs::finish(const Input& input, Ending ending) {
  std::unique_lock lock(mutex_);
  const auto own = own_poses_.extract(&input);
  lock.unlock();
  if (own) own.mapped().finish(ending == Ending::Done);
}

void Outputs::finish(Ending worst) {
  if (!common_poses_) return;
  // An earlier result may hold the input that has been passed over this time.
  const bool is_first = provenance_of(options_.poses, OutputKind::Picture) == Provenance::Nothing;
  common_poses_->finish(worst == Ending::Done || (worst == Ending::PassedOver && is_first));
}

}  // namespace sinew::tools
