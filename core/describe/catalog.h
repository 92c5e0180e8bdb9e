#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sinew {

enum class Registry { PyPi, Npm };

/// One archive that a publisher has put in a package registry.
struct Package {
  Registry registry = Registry::PyPi;
  std::string name;
  std::string archive;
  /// May be empty, since what is taken from the archive is verified in any case.
  std::string sha256;
};

/// Where a file can be had: at `url` or in `package`.
struct Source {
  std::string url;
  std::optional<Package> package;
  /// The file's path inside the archive, or that path's last parts. Empty if `url` gives the file itself.
  std::string member;
  /// A publisher's package may hold another build of the file than its address does.
  std::string sha256;
};

struct CatalogFile {
  std::string name;
  /// In the order in which to try them.
  std::vector<Source> sources;
};

struct CatalogEntry {
  std::string name;
  std::string about;
  std::string licence;
  /// False for other things that `sinew fetch` gets, such as the demo's video.
  bool is_model = true;
  /// False if the model is known to give no masks, so that `auto` passes it over when they are wanted.
  bool masks = true;
  /// For a model in two stages, the finder comes first.
  std::vector<CatalogFile> files;
  /// Its files are the stages that find hands or faces, which `parts` names and `model` does not.
  bool is_part = false;
};

using Catalog = std::vector<CatalogEntry>;

/// Stands for the best of `auto_entries` that is installed, or that can be fetched.
inline constexpr const char* kAutoModel = "auto";

/// The built-in catalog, or the file that SINEW_CATALOG names.
Catalog load_catalog();
/// Null if there is none of that name.
const CatalogEntry* find_entry(const Catalog& catalog, const std::string& name);
/// What `auto` chooses from, best first.
std::vector<const CatalogEntry*> auto_entries(const Catalog& catalog);
/// Whether `find_model_file` finds each of its files.
bool is_installed(const CatalogEntry& entry);
/// Comma-separated, for messages.
std::string entry_names(const Catalog& catalog);

/// Where `sinew fetch` puts a file.
std::string fetched_path(const std::string& file_name);
/// Searches the folders in SINEW_MODEL_PATH, then what has been fetched.
std::optional<std::string> find_model_file(const std::string& file_name);

}  // namespace sinew
