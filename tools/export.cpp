#include "core/export/export.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "core/base/file.h"
#include "core/describe/family.h"
#include "core/describe/model_info_writer.h"
#include "core/describe/stored_anchors.h"
#include "core/model/onnx/writer.h"
#include "core/model/read.h"
#include "tools/commands.h"
#include "tools/model_options.h"
#include "tools/originals.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

namespace fs = std::filesystem;

struct Files {
  std::string model;
  std::string info = model + ".modelinfo";
  std::string labels = model + ".labels";
};

void check_target(const std::string& path) {
  if (path.empty()) fail("name the file to write, as in -o CUT.onnx");
  std::error_code absent;
  if (path == "-" || path.ends_with('/') || path.starts_with("/dev/std") ||
      (fs::exists(path, absent) && !fs::is_regular_file(path, absent))) {
    fail("-o takes the name of a file, since a .modelinfo file goes beside it, and ", path, " is none");
  }
}

/// A comment for the first line of a file with this content, by which it is known as long as nobody edits it.
std::string mark_for(std::string_view content) {
  return concat("# Written by sinew export: ", sha256(std::as_bytes(std::span(content))).substr(0, 16));
}

/// Empty if there is no such file.
std::string text_if_present(const std::string& path) {
  if (std::error_code absent; !fs::is_regular_file(path, absent)) return {};
  const std::vector<std::byte> bytes = read_file(path);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The model is an original too, even if an earlier export wrote it.
void protect_originals(const Files& files, const ModelDescription& model) {
  std::error_code absent;
  if (fs::equivalent(files.model, model.path, absent))
    fail(files.model, " is the model itself. Choose another name, or replace it with --force");
  protect_original(files.model, onnx::kProducer);
  // A list of labels has no room for a mark, so it counts as part of the file that names it.
  const std::string info = text_if_present(files.info);
  const bool names_labels = info.find("\nlabels-file=") != std::string::npos;
  const std::string mark =
      mark_for(info.substr(info.find('\n') + 1) + (names_labels ? text_if_present(files.labels) : ""));
  protect_original(files.info, mark);
  if (!model.labels.empty() && !names_labels) protect_original(files.labels, mark);
}

std::vector<std::string> choose_outputs(const ModelOptions& options, const Graph& model,
                                        const ModelDescription& description, bool only_poses) {
  if (only_poses && description.role == Role::None) fail(description.why_not_pose);
  std::vector<std::string> names = only_poses ? description.pose_tensors : std::vector<std::string>();
  if (!only_poses || !options.output_lists.empty())
    std::ranges::copy(options.outputs(model), std::back_inserter(names));
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

std::vector<std::string> notes_on(const Plan& plan, const Graph& cut, const ModelDescription& model,
                                  const std::vector<std::string>& outputs) {
  std::vector<std::string> notes;
  if (is_verbatim(plan)) {
    notes.emplace_back(
        "Sinew cannot write all its nodes anew, so they are as the file has them, and are not folded");
    for (const ValueId id : cut.outputs) {
      if (cut.values[id].type.shape.rank() == 0)
        notes.push_back(concat("The file states no sides for '", cut.values[id].name,
                               "'. Unless it is a scalar, run ONNX's shape_inference on the file first, or "
                               "onnx.checker will refuse the cut"));
    }
  }
  if (model.recipe && !family_of_cut(model, outputs))
    notes.push_back("It gives no poses, which need " + join(model.pose_tensors));
  return notes;
}

}  // namespace

int export_command(CommandLine& line) {
  std::string target;
  bool only_poses = false;
  bool force = false;
  line.option("output", "CUT.onnx", target, "The file to write. CUT.onnx.modelinfo goes beside it", 'o');
  line.flag("poses", only_poses, "Keep the tensors that poses need, and no others but those in --outputs");
  line.flag("force", force, "Replace files that are not an earlier export");
  const ModelOptions options = ModelOptions::without_backend(line);
  check_target(target);
  const Files files{target};

  const auto model = options.load();
  const auto description = describe(*model);
  if (!force) protect_originals(files, *description);
  const std::vector<std::string> outputs = choose_outputs(options, *model, *description, only_poses);
  Plan plan = compile_to_onnx(*model, options.request(*model, outputs), TailPlace::Exported);
  store_anchors(description->settings.anchors, plan.graph);
  const std::string bytes = encode_onnx(plan);
  const Graph cut = read_model(FileBytes::copy_of(bytes), files.model);

  write_file_atomically(files.model, bytes);
  const std::string info = write_model_info(*description, cut, fs::path(files.labels).filename());
  const std::string labels = description->labels.empty() ? "" : join(description->labels, "\n") + "\n";
  write_file_atomically(files.info, concat(mark_for(info + labels), "\n", info));
  if (!labels.empty()) write_file_atomically(files.labels, labels);
  // Read as Sinew will read it, so that a fault shows now.
  const std::string family = describe(cut)->family;

  const std::vector<std::string> notes = notes_on(plan, cut, *description, outputs);
  if (options.json) {
    print_json({{"model", files.model},
                {"modelinfo", files.info},
                {"bytes", bytes.size()},
                {"family", family},
                {"inputs", list_values(cut, cut.inputs)},
                {"outputs", list_values(cut, cut.outputs)},
                {"multiply_adds", plan.multiply_adds},
                {"notes", notes}});
    return 0;
  }
  std::cout << files.model << ": " << with_decimals(static_cast<double>(bytes.size()) / 1e6, 1) << " MB";
  if (!is_verbatim(plan))
    std::cout << ", " << with_decimals(static_cast<double>(plan.multiply_adds) / 1e6, 1)
              << " million multiply-adds";
  std::cout << '\n';
  print_values("input  ", list_values(cut, cut.inputs));
  print_values("output ", list_values(cut, cut.outputs));
  std::cout << files.info << (family.empty() ? "" : ": family " + family) << '\n';
  for (const std::string& note : notes) std::cerr << "sinew: " << note << '\n';
  return 0;
}

}  // namespace sinew::tools
