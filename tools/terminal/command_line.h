#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace sinew::tools {

/// The options and operands of one command. A target keeps its value unless its option is given.
class CommandLine {
 public:
  /// The first word is the command's name.
  CommandLine(std::vector<std::string> words, std::string operands, std::string summary)
      : words_(std::move(words)), operands_(std::move(operands)), summary_(std::move(summary)) {}

  void flag(const char* name, bool& target, const char* help);
  void option(const char* name, const char* placeholder, std::string& target, const char* help,
              char letter = 0);
  void option(const char* name, const char* placeholder, int& target, const char* help, int least = 0);
  void option(const char* name, const char* placeholder, double& target, const char* help);
  /// May be given several times.
  void option(const char* name, const char* placeholder, std::vector<std::string>& target, const char* help);

  /// For a flag that changes which options and operands there are. Gives the line for the rest, if it is set.
  std::optional<CommandLine> mode(const char* name, const char* help);

  /// Fills the targets and returns the operands, of which there must be from `least` to `most`.
  std::vector<std::string> parse(size_t least, size_t most);

 private:
  struct Option {
    const char* name;
    /// Null for a flag.
    const char* placeholder;
    const char* help;
    char letter;
    std::function<void(const std::string&)> take;
  };

  std::vector<std::string> words_;
  std::string operands_;
  std::string summary_;
  std::vector<Option> options_;
};

}  // namespace sinew::tools
