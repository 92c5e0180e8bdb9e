#pragma once

#include "backends/cuda/api.h"

namespace sinew::cuda {

/// NVRTC. Any thread may call it.
class Compiler {
 public:
  explicit Compiler(int driver_version);

  /// As in `13.0`.
  const std::string& version() const { return version_; }
  /// Throws if this NVRTC has dropped the architecture, which is 87 for sm_87.
  void check_supports(int architecture) const { target_for(architecture); }
  /// Machine code, or else PTX for the driver to translate. Throws with the compiler's log.
  std::vector<std::byte> compile(const std::string& name, const std::string& text, int architecture) const;

 private:
  struct Build {
    std::string code;
    std::string log;
  };

  Build compile_once(const std::string& name, const std::string& text, int architecture) const;

  struct Target {
    int architecture;
    bool is_machine_code;
  };
  Target target_for(int architecture) const;

  Nvrtc nvrtc_;
  std::string version_;
  bool reports_spills_ = false;
  /// Empty if NVRTC is too old to say.
  std::vector<int> architectures_;
};

}  // namespace sinew::cuda
