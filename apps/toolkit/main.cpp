#include <algorithm>
#include <iostream>

#include "apps/commands/failure.hpp"
#include "apps/common/command_line.hpp"
#include "apps/toolkit/command.hpp"
#include "apps/toolkit/manual.hpp"
#include "apps/toolkit/terminal.hpp"
#include "core/base/error.hpp"
#include "core/driver/installation.hpp"
#include "core/report/table.hpp"

namespace toolkit {
namespace {

std::string overview(const std::vector<Command>& commands) {
  std::vector<Row> rows;
  rows.reserve(commands.size());
  for (const Command& command : commands) rows.push_back({command.name, command.summary});
  return cat(
      "Toolkit fits neural networks into small devices.\n\n",
      "Usage: toolkit COMMAND [ARGUMENTS]\n\nCommands:\n", format_table("ll", rows),
      "\nExample:\n  toolkit plan model.tflite --target-profile cortex-m55\n\n",
      "'toolkit COMMAND --help' describes a command.\n",
      "Exit codes: 0 done; 1 bad input; 2 wrong usage; 3 no fit, or unsupported operators.\n");
}

std::string help(const Command& command) {
  return cat("Usage: toolkit ", command.name, " ", command.usage, "\n\n", command.summary, ".\n",
             describe_flags(command.flags), "\nExamples:\n  toolkit ",
             join(command.examples, "\n  toolkit "), "\n");
}

ExitCode dispatch(std::vector<std::string> words, std::string& help_hint) {
  Terminal terminal;
  std::vector<Command> commands{
      plan_command(terminal),    run_command(terminal), emit_command(terminal),
      measure_command(terminal), build_command(),       rewrite_command(),
      verify_command(),          inspect_command(),     pack_command(),
      targets_command(),         check_plugin_command()};
  if (words.empty()) {
    std::cerr << overview(commands);
    return kWrongUsage;
  }
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    std::cout << overview(commands);
    return kDone;
  }
  if (words[0] == "--version") {
    std::cout << "toolkit " TOOLKIT_VERSION "\n";
    return kDone;
  }
  if (words[0] == "--prefix") {
    std::cout << installed_prefix().string() << "\n";
    return kDone;
  }
  for (const auto& [flag, document] : {std::pair{"--man-page", &man_page},
                                       {"--bash-completion", bash_completion},
                                       {"--zsh-completion", zsh_completion}}) {
    if (words[0] != flag) continue;
    std::cout << document(commands);
    return kDone;
  }
  const auto command = std::ranges::find(commands, words[0], &Command::name);
  if (command == commands.end()) {
    std::vector<std::string> names(commands.size());
    std::ranges::transform(commands, names.begin(), &Command::name);
    throw UsageError("unknown command ", in_quotes(words[0]), suggestion(words[0], names));
  }
  help_hint = "toolkit " + command->name + " --help";
  command->flags.push_back({"help,h", "", "show this help"});
  const Arguments arguments = parse_arguments(command->flags, {words.begin() + 1, words.end()});
  if (!arguments.has("help")) return command->run(arguments);
  std::cout << help(*command);
  return kDone;
}

ExitCode run(const std::vector<std::string>& words) {
  std::string help_hint = "toolkit --help";
  try {
    const ExitCode code = dispatch(words, help_hint);
    if (!std::cout.flush()) throw InputError("cannot write to standard output");
    return code;
  } catch (const std::exception&) {
    const auto [code, message] = current_failure();
    std::cerr << "toolkit: " << message << "\n";
    if (code == kWrongUsage) std::cerr << "See '" << help_hint << "'.\n";
    return code;
  }
}

}  // namespace

void print_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) std::cerr << "toolkit: warning: " << warning << "\n";
}

}  // namespace toolkit

int main(int argc, char** argv) { return toolkit::run({argv + 1, argv + argc}); }
