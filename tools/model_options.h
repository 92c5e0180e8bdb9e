#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/runtime/backend.h"
#include "tools/terminal/command_line.h"

namespace sinew::tools {

/// The options that every command on one model takes.
struct ModelOptions {
  std::string path;
  std::vector<std::string> output_lists;
  std::string input_size;
  /// `M,N,K`, in place of the file.
  std::string gemm;
  std::string backend = "auto";
  std::string provider;
  std::string precision = "auto";
  int threads = 0;
  bool json = false;

  /// Declares these options after the command's own, and parses the line.
  explicit ModelOptions(CommandLine& line, bool offers_gemm = false);
  /// The same, for a command that runs nothing.
  static ModelOptions without_backend(CommandLine& line);

  /// The model that a file or a catalog name stands for, or a graph of the matrix product.
  std::shared_ptr<const Graph> load() const;

  BackendOptions backend_options() const;
  /// Those asked for, or else those at which a known model is cut, or else the model's own.
  std::vector<std::string> outputs(const Graph& model) const;
  /// Sizes the free sides of image inputs by `--input-size`, or by the model's default.
  PlanRequest request(const Graph& model, const std::vector<std::string>& outputs) const;

 private:
  ModelOptions() = default;
  void declare_cut(CommandLine& line);
};

}  // namespace sinew::tools
