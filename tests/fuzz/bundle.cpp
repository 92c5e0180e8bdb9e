#include "core/model/bundle.h"

#include "core/model/read.h"
#include "tests/core/model/raw_files.h"
#include "tests/core/model/tflite_samples.h"
#include "tests/fuzz/models.h"
#include "tests/fuzz/target.h"

namespace sinew::fuzz {
namespace {

void run_bundle(std::string_view input) {
  const std::string name = "pose.task";
  if (format_of(input, name) != ModelFormat::Bundle) fail("it is not a bundle");
  const Bundle bundle(exact_copy(input), name);
  const std::vector<std::string> paths = bundle.model_paths();
  if (paths.size() < 2) bundle.unpack("");
  for (const std::string& path : paths) {
    if (path.find("/../") != std::string::npos || path.find('\0') != std::string::npos)
      throw std::logic_error("an entry leads out of its bundle");
    read_model(bundle.unpack(path.substr(name.size() + 1)), path);
  }
}

std::vector<std::string> bundle_seeds() {
  using test::zip_archive;
  const std::string model = test::absolute_value().bytes();
  const std::vector<test::ZipMember> several{
      {"a.tflite", model}, {"more/b.tflite", model, true}, {"notes", ""}};
  return {zip_archive({{"a.tflite", model, true}}), std::string(2, '\0') + zip_archive(several),
          zip_archive(several, true)};
}

}  // namespace

extern const Target kBundle{"bundle", run_bundle, bundle_seeds};

}  // namespace sinew::fuzz
