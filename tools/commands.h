#pragma once

#include "tools/terminal/command_line.h"

// Each command declares its options, parses them, and returns its exit status. An Error ends it with 1.

namespace sinew::tools {

int pose_command(CommandLine& line);
int fetch_command(CommandLine& line);
int devices_command(CommandLine& line);
int inspect_command(CommandLine& line);
int run_command(CommandLine& line);
int export_command(CommandLine& line);
int bench_command(CommandLine& line);
int bench_memory_command(CommandLine& line);
int tune_command(CommandLine& line);

}  // namespace sinew::tools
