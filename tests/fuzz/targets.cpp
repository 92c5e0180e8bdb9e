#include "core/base/error.h"
#include "core/base/text.h"
#include "tests/fuzz/target.h"

namespace sinew::fuzz {

// Each is defined in the file of its name.
extern const Target kBundle;
extern const Target kModelInfo;
extern const Target kNpy;
extern const Target kOnnx;
extern const Target kPlanner;
extern const Target kTflite;

const std::vector<Target>& targets() {
  static const std::vector<Target> all = {
      kBundle, kModelInfo, kNpy, kOnnx, kPlanner, kTflite,
  };
  return all;
}

bool accepts(const Target& target, std::string_view input) {
  try {
    target.run(input);
    return true;
  } catch (const Error& error) {
    if (const std::string shown = printable(error.what()); shown != error.what())
      throw std::logic_error("a message has stray bytes or control characters: " + shown);
    return false;
  }
}

}  // namespace sinew::fuzz
