// A stand-in for NVRTC, which builds a kernel as host C++ with g++.

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <vector>

#include "tests/backends/cuda/stand_in/kernel_files.h"

namespace sinew::stand_in {
namespace {

constexpr int kInvalidOption = 5;
constexpr int kCompilationFailed = 6;
constexpr int kArchitectures[] = {53, 62, 72, 75, 86, 87, 90, 110};

struct Program {
  std::string text;
  std::string log;
  std::string image;
};

/// The position of the bracket that closes the one at `open`.
size_t closing(const std::string& text, size_t open) {
  int depth = 0;
  for (size_t at = open; at < text.size(); ++at) {
    depth += (text[at] == '(') - (text[at] == ')');
    if (depth == 0) return at;
  }
  return text.size();
}

/// `"add.f16x2 %0, %2, %1;" : "=r"(c) : "r"(a), "r"(b)` becomes `ptx_add_f16x2(c, b, a)`.
std::string call_for(const std::string& statement) {
  const size_t name_start = statement.find('"') + 1;
  const size_t end = statement.find(";\"");
  std::string name = statement.substr(name_start, statement.find_first_of(" \"", name_start) - name_start);
  std::replace(name.begin(), name.end(), '.', '_');

  std::vector<std::string> operands;
  for (size_t at = statement.find("\"(", end); at != std::string::npos; at = statement.find("\"(", at)) {
    const size_t close = closing(statement, at + 1);
    operands.push_back(statement.substr(at + 2, close - at - 2));
    at = close;
  }
  std::string arguments;
  for (size_t at = statement.find('%'); at < end; at = statement.find('%', at + 1)) {
    arguments += (arguments.empty() ? "" : ", ") + operands.at(std::stoul(statement.substr(at + 1, 2)));
  }
  return "ptx_" + name + "(" + arguments + ")";
}

/// A fixed shape only repeats the kernel's parameters. Without it, layers share a build, which g++ is slow to
/// make.
std::string without_fixed_shape(std::string text) {
  constexpr std::string_view kLine = "\n#define FIXED_";
  for (size_t at = text.find(kLine); at != std::string::npos; at = text.find(kLine, at))
    text.erase(at, text.find('\n', at + 1) - at);
  return text;
}

std::string as_host_code(std::string text) {
  for (const std::string keyword : {" asm(", " asm volatile("}) {
    for (size_t at = text.find(keyword); at != std::string::npos; at = text.find(keyword, at)) {
      const size_t open = at + keyword.size() - 1;
      const size_t close = closing(text, open);
      text.replace(at + 1, close - at, call_for(text.substr(open + 1, close - open - 1)));
    }
  }
  return text + "\nstatic const bool is_described = stand_in::describe<sinew_kernel>(sinew_kernel);\n";
}

bool build(const std::string& text, const std::string& library, std::string& log) {
  g_mkdir_with_parents(kernel_folder().c_str(), 0755);
  const std::string scratch = library + "." + std::to_string(gettid());
  const std::string source = scratch + ".cpp";
  const std::string builtins = own_folder() + "/builtins.h";
  g_file_set_contents_full(source.c_str(), as_host_code(text).c_str(), -1, G_FILE_SET_CONTENTS_NONE, 0644,
                           nullptr);
  const char* command[] = {"g++",
                           "-std=c++20",
                           "-O1",
                           "-march=native",
                           "-pipe",
                           "-w",
                           "-shared",
                           "-fPIC",
                           "-nostdlib",
                           "-fno-exceptions",
                           "-fno-asynchronous-unwind-tables",
                           "-fno-math-errno",
                           "-fno-semantic-interposition",
                           "-fno-gnu-unique",
                           "-Wl,-Bsymbolic",
                           "-include",
                           builtins.c_str(),
                           source.c_str(),
                           "-o",
                           scratch.c_str(),
                           nullptr};
  g_autofree char* errors = nullptr;
  int status = -1;
  g_spawn_sync(nullptr, const_cast<char**>(command), nullptr, G_SPAWN_SEARCH_PATH, nullptr, nullptr, nullptr,
               &errors, &status, nullptr);
  log = errors ? errors : "the stand-in for NVRTC needs g++";
  std::remove(source.c_str());
  return status == 0 && std::rename(scratch.c_str(), library.c_str()) == 0;
}

int give_size(const std::string& text, size_t* size) {
  *size = text.size() + 1;
  return 0;
}

int give(const std::string& text, char* to) {
  std::memcpy(to, text.c_str(), text.size() + 1);
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int nvrtcVersion(int* major, int* minor) {
  *major = 13;
  *minor = 0;
  return 0;
}

int nvrtcGetNumSupportedArchs(int* count) {
  *count = std::size(kArchitectures);
  return 0;
}

int nvrtcGetSupportedArchs(int* architectures) {
  std::ranges::copy(kArchitectures, architectures);
  return 0;
}

int nvrtcCreateProgram(void** program, const char* text, const char*, int, const char* const*,
                       const char* const*) {
  *program = new Program{without_fixed_shape(text)};
  return 0;
}

int nvrtcDestroyProgram(void** program) {
  delete static_cast<Program*>(*program);
  return 0;
}

int nvrtcCompileProgram(void* handle, int option_count, const char* const* options) {
  auto& program = *static_cast<Program*>(handle);
  int architecture = 0;
  for (int i = 0; i < option_count; ++i)
    std::sscanf(options[i], "--gpu-architecture=%*[a-z]_%d", &architecture);
  if (std::ranges::count(kArchitectures, architecture) == 0) return kInvalidOption;

  const std::string key = checksum(program.text);
  const std::string library = kernel_folder() + "/" + key;
  if (access(library.c_str(), R_OK) != 0 && !build(program.text, library, program.log))
    return kCompilationFailed;
  const g_autofree char* image = g_strdup_printf(kImageFormat, architecture, key.c_str());
  program.image = image;
  return 0;
}

int nvrtcGetProgramLogSize(void* program, size_t* size) {
  return give_size(static_cast<Program*>(program)->log, size);
}
int nvrtcGetProgramLog(void* program, char* log) { return give(static_cast<Program*>(program)->log, log); }
int nvrtcGetCUBINSize(void* program, size_t* size) {
  return give_size(static_cast<Program*>(program)->image, size);
}
int nvrtcGetCUBIN(void* program, char* cubin) { return give(static_cast<Program*>(program)->image, cubin); }
int nvrtcGetPTXSize(void* program, size_t* size) { return nvrtcGetCUBINSize(program, size); }
int nvrtcGetPTX(void* program, char* ptx) { return nvrtcGetCUBIN(program, ptx); }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace sinew::stand_in
