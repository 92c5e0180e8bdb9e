#include "backends/gpu/shaders.h"

namespace sinew::gpu {
namespace {

struct File {
  std::string_view name;
  std::string_view text;
};

constexpr File kFiles[] = {
#include "shaders/embedded.inc"
};

}  // namespace

std::string shader_file(std::string_view name) {
  const auto file = std::ranges::find(kFiles, name, &File::name);
  if (file == std::end(kFiles)) fail("there is no shader named '", name, "'");

  constexpr std::string_view kInclude = "\n#include \"";
  std::string text = "\n" + std::string(file->text);
  for (size_t at = text.find(kInclude); at != std::string::npos; at = text.find(kInclude, at)) {
    const size_t start = at + kInclude.size();
    const size_t end = text.find('"', start);
    text.replace(at, end + 1 - at, shader_file(text.substr(start, end - start)));
  }
  return text;
}

std::string program_text(const KernelSpec& spec, std::string_view prelude) {
  std::string text;
  for (const auto& [name, value] : spec.constants) text += concat("#define ", name, " ", value, "\n");
  for (int axis = 0; axis < 3; ++axis)
    text += concat("#define GROUP_SIZE_", "XYZ"[axis], " ", spec.group_size[axis], "\n");
  return text + shader_file(prelude) + shader_file(spec.file);
}

}  // namespace sinew::gpu
