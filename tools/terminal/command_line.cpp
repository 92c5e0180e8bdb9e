#include "tools/terminal/command_line.h"

#include <glib.h>

#include <climits>
#include <cmath>

#include "core/base/error.h"

namespace sinew::tools {
namespace {

std::vector<std::string> take_strings(char** list) {
  g_auto(GStrv) owned = list;
  return owned ? std::vector<std::string>(owned, owned + g_strv_length(owned)) : std::vector<std::string>{};
}

}  // namespace

void CommandLine::flag(const char* name, bool& target, const char* help) {
  options_.push_back({name, nullptr, help, 0, [&target](const std::string&) { target = true; }});
}

void CommandLine::option(const char* name, const char* placeholder, std::string& target, const char* help,
                         char letter) {
  const auto take = [name, &target](const std::string& text) {
    // Most likely a script's variable is unset, and to go on without the option could do harm.
    if (text.empty()) fail("--", name, " has an empty value");
    target = text;
  };
  options_.push_back({name, placeholder, help, letter, take});
}

void CommandLine::option(const char* name, const char* placeholder, int& target, const char* help,
                         int least) {
  const auto take = [=, &target](const std::string& text) {
    gint64 number = 0;
    if (!g_ascii_string_to_signed(text.c_str(), 10, least, INT_MAX, &number, nullptr)) {
      fail("--", name, " takes a whole number from ", least, " up, not '", text, "'");
    }
    target = static_cast<int>(number);
  };
  options_.push_back({name, placeholder, help, 0, take});
}

void CommandLine::option(const char* name, const char* placeholder, double& target, const char* help) {
  const auto take = [name, &target](const std::string& text) {
    char* end = nullptr;
    target = g_ascii_strtod(text.c_str(), &end);
    if (text.empty() || *end || !std::isfinite(target)) fail("--", name, " takes a number, not '", text, "'");
  };
  options_.push_back({name, placeholder, help, 0, take});
}

void CommandLine::option(const char* name, const char* placeholder, std::vector<std::string>& target,
                         const char* help) {
  options_.push_back(
      {name, placeholder, help, 0, [&target](const std::string& text) { target.push_back(text); }});
}

std::optional<CommandLine> CommandLine::mode(const char* name, const char* help) {
  options_.push_back({name, nullptr, help, 0, [](const std::string&) {}});
  std::vector<std::string> rest = words_;
  if (std::erase(rest, concat("--", name)) == 0) return std::nullopt;
  rest.front() += concat(" --", name);
  return CommandLine(std::move(rest), "", help);
}

std::vector<std::string> CommandLine::parse(size_t least, size_t most) {
  // Everything is read as a file name, which GLib passes on in whatever encoding it came.
  struct Found {
    gboolean flag = false;
    char** texts = nullptr;
  };
  std::vector<Found> found(options_.size() + 1);
  std::vector<GOptionEntry> entries;
  for (size_t i = 0; i < options_.size(); ++i) {
    const Option& option = options_[i];
    entries.push_back({option.name, option.letter, 0,
                       option.placeholder ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE,
                       option.placeholder ? static_cast<void*>(&found[i].texts) : &found[i].flag, option.help,
                       option.placeholder});
  }
  entries.push_back({G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &found.back().texts});
  entries.push_back({});

  const std::string command = "sinew " + words_.front();
  g_set_prgname(command.c_str());
  g_autoptr(GOptionContext) context = g_option_context_new(operands_.c_str());
  g_option_context_set_summary(context, summary_.c_str());
  g_option_context_add_main_entries(context, entries.data(), nullptr);
  std::vector<char*> pointers;
  for (std::string& word : words_) pointers.push_back(word.data());
  int count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  char** arguments = pointers.data();
  g_autoptr(GError) error = nullptr;
  if (!g_option_context_parse(context, &count, &arguments, &error)) {
    fail(error->message, ". `", command, " --help` lists the options");
  }

  std::vector<std::vector<std::string>> texts;
  for (const Found& entry : found)
    texts.push_back(entry.flag ? std::vector<std::string>(1) : take_strings(entry.texts));
  for (size_t i = 0; i < options_.size(); ++i) {
    for (const std::string& text : texts[i]) options_[i].take(text);
  }
  if (texts.back().size() < least || texts.back().size() > most)
    fail("usage: ", command, " [OPTION...] ", operands_);
  return texts.back();
}

}  // namespace sinew::tools
