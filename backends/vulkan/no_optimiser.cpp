// glslang's static library refers to an optimiser, a validator and a disassembler, which Sinew never asks it
// to run. Defining its four ways in keeps their 4.5 MB out of the module. The definitions are weak, so a
// glslang with other signatures links its own.

#include <iosfwd>
#include <vector>

namespace spv {
class SpvBuildLogger;
}

namespace glslang {

class TIntermediate;
struct SpvOptions;
using Words = std::vector<unsigned>;

[[gnu::weak]] void SpirvToolsDisassemble(std::ostream&, const Words&) {}
[[gnu::weak]] void SpirvToolsValidate(const TIntermediate&, Words&, spv::SpvBuildLogger*, bool) {}
[[gnu::weak]] void SpirvToolsTransform(const TIntermediate&, Words&, spv::SpvBuildLogger*,
                                       const SpvOptions*) {}
[[gnu::weak]] void SpirvToolsStripDebugInfo(const TIntermediate&, Words&, spv::SpvBuildLogger*) {}

}  // namespace glslang
