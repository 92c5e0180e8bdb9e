#include <clocale>
#include <csignal>
#include <iomanip>
#include <iostream>

#include "core/base/error.h"
#include "tools/commands.h"

namespace sinew::tools {
namespace {

struct Command {
  const char* name;
  const char* operands;
  const char* summary;
  int (*run)(CommandLine& line);
};

constexpr Command kCommands[] = {
    {"pose", "INPUT...", "Find poses in a camera, videos, photos or URLs", pose_command},
    {"fetch", "NAME...", "Download models from the catalog (auto is the best in reach), or list it",
     fetch_command},
    {"devices", "", "List the back ends and their devices, and why any is missing", devices_command},
    {"inspect", "MODEL", "Show a model's inputs, outputs, operators and costs", inspect_command},
    {"run", "MODEL", "Run a model once on .npy files", run_command},
    {"export", "MODEL", "Write a model, or a part of it, as standard ONNX", export_command},
    {"bench", "MODEL", "Time a model", bench_command},
    {"tune", "MODEL", "Find and remember the fastest GPU kernels for a model", tune_command},
};

void print_usage(std::ostream& out) {
  out << "Usage: sinew COMMAND [OPTION...]\n\n";
  for (const Command& command : kCommands) {
    out << "  " << std::left << std::setw(18) << concat(command.name, " ", command.operands)
        << command.summary << '\n';
  }
  out << "\n`sinew COMMAND --help` lists a command's options.\n";
}

int dispatch(const std::vector<std::string>& words) {
  if (words.empty()) {
    print_usage(std::cerr);
    return 1;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_usage(std::cout);
    return 0;
  }
  if (words[0] == "--version") {
    std::cout << "sinew " SINEW_VERSION "\n";
    return 0;
  }
  for (const Command& command : kCommands) {
    if (words[0] != command.name) continue;
    CommandLine line(words, command.operands, command.summary);
    return command.run(line);
  }
  fail("there is no command '", words[0], "'. `sinew --help` lists them");
}

}  // namespace
}  // namespace sinew::tools

int main(int argc, char** argv) {
  // Only the character set: numbers keep their decimal point.
  std::setlocale(LC_CTYPE, "");
  // A write past the limit on file size then fails as on a full disk, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = sinew::tools::dispatch({argv + 1, argv + argc});
    if (!std::cout.flush()) sinew::fail("cannot write to standard output");
    return status;
  } catch (const std::exception& error) {
    std::cerr << "sinew: " << error.what() << '\n';
    return 1;
  }
}
