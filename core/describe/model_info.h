#pragma once

#include <map>
#include <string>

#include "core/describe/description.h"
#include "core/describe/ini.h"

namespace sinew {

/// A `.modelinfo` file: GStreamer 1.28's format, with keys of our own. docs/models.md lists them.
class ModelInfo {
 public:
  /// Says nothing.
  ModelInfo() = default;
  /// `content` is UTF-8. Throws, naming the line, for a misspelt key and for a tensor that the model does not
  /// have.
  ModelInfo(std::string_view content, const std::string& path, const Graph& model);

  /// Reads MODEL.EXT.modelinfo, or else MODEL.modelinfo, if there is one.
  static ModelInfo beside(const Graph& model);

  /// Null unless the file names a family.
  const IniEntry* family() const { return general_.find("family"); }
  const std::map<std::string, std::string>& tensor_of_id() const { return tensor_of_id_; }

  /// Each overrides what the file has a word on.
  void apply(ImageInput& input) const;
  void apply(ModelDescription& description) const;

  /// Whether the file says that an input is [N, C, H, W].
  std::optional<bool> channels_first(const std::string& input) const;

 private:
  void add_tensor(const IniSection& section);
  const IniSection* section_of(const std::string& tensor) const;

  std::string path_;
  IniSection general_;
  std::map<std::string, IniSection> tensors_;
  std::map<std::string, std::string> tensor_of_id_;
};

/// As `describe(model)`, with this file instead of the one beside the model.
std::shared_ptr<const ModelDescription> describe(const Graph& model, const ModelInfo& info);

}  // namespace sinew
