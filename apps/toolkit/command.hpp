// The commands that only the program has.
#pragma once

#include "apps/commands/command.hpp"

namespace toolkit {

Command build_command();
Command rewrite_command();
Command verify_command();
Command inspect_command();
Command pack_command();
Command targets_command();
Command check_plugin_command();

void print_warnings(const std::vector<std::string>& warnings);

}  // namespace toolkit
