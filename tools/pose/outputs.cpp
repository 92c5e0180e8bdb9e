#include "tools/pose/outputs.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/base/error.h"
#include "tools/pose/sinks.h"

namespace sinew::tools {
namespace {

/// Does the work for each item, whatever becomes of the others.
template <typename Items, typename Work>
void try_each(const Items& items, const Work& work) {
  std::vector<std::string> failures;
  for (const auto& item : items) {
    try {
      work(item);
    } catch (const std::exception& error) {
      failures.emplace_back(error.what());
    }
  }
  if (!failures.empty()) fail(join(failures, "; "));
}

}  // namespace

Outputs::Outputs(const PoseOptions& options)
    : options_(options),
      paths_(options.inputs, options.rules_file, options.force),
      has_camera_(std::ranges::any_of(options.inputs, &Input::is_known_to_be_live)) {
  if (!options.output.empty() && !options.is_folder(options.output)) {
    if (options.has_many_inputs) fail("with several inputs, -o must name a folder");
    check_file_type(extension_of(options.output));
    picture_paths_[&options.inputs.front()] = claim_common(options.output, OutputKind::Picture);
  }

  if (options.writes_frame_files()) {
    folders_.push_back({options.poses, file_ending(options.format), make_frame_files});
  } else {
    add(options.poses, OutputKind::Poses, file_ending(options.format), make_pose_writer);
  }
  add(options.report, OutputKind::Report, "-report.html", make_report_writer);
  if (!options.vmc.empty()) add_shared(options.vmc, make_vmc_writer);
  if (options.publishes_events()) {
    add_shared(options.events, make_event_publisher);
  } else {
    add(options.events, OutputKind::Events, "-events.jsonl", make_event_file);
  }
}

void Outputs::add(const std::string& path, OutputKind kind, const std::string& file_ending, Maker make) {
  if (path.empty()) return;
  if (options_.is_folder(path)) return folders_.push_back({path, file_ending, make});
  add_shared(path == "-" ? path : claim_common(path, kind), make);
}

void Outputs::add_shared(const std::string& path, Maker make) {
  shared_.push_back({path, make({path, options_.inputs, options_, paths_, options_.has_many_inputs})});
}

std::string Outputs::claim_common(const std::string& path, OutputKind kind) {
  paths_.claim(path);
  // A camera takes another name, so only for files is it known now that the path will not do.
  if (std::ranges::all_of(options_.inputs, [](const Input& input) { return input.path().has_value(); }))
    paths_.check_replaceable(path, kind);
  return path;
}

std::vector<Writer*> Outputs::writers_for(const Input& input, bool is_live) {
  std::vector<Writer*> writers;
  std::unique_lock lock(mutex_);
  std::vector<std::unique_ptr<Writer>>& own = own_[&input];
  for (const Folder& folder : std::span(folders_).subspan(own.size()))
    own.push_back(folder.make(
        {paths_.claim_in(folder.path, input, folder.file_ending), {&input, 1}, options_, paths_}));
  lock.unlock();
  for (const auto& writer : own) writers.emplace_back(writer.get())->open(is_live);

  for (const Shared& shared : shared_)
    writers.emplace_back(shared.writer.get())->open(is_live || has_camera_);
  return writers;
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
  const auto own = own_.extract(&input);
  lock.unlock();
  if (own) try_each(own.mapped(), [&](const auto& writer) { writer->finish(ending == Ending::Done); });
}

void Outputs::finish(Ending worst) {
  try_each(shared_, [&](const Shared& shared) {
    // An earlier result may hold the input that has been passed over this time.
    const bool is_first = provenance_of(shared.path, OutputKind::Picture) == Provenance::Nothing;
    shared.writer->finish(worst == Ending::Done || (worst == Ending::PassedOver && is_first));
  });
}

}  // namespace sinew::tools
