#include "apps/toolkit/manual.hpp"

#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "core/driver/installation.hpp"

namespace toolkit {
namespace {

constexpr const char* kManStart = R"(.SH NAME
toolkit \- fit neural networks into small devices
.SH SYNOPSIS
.B toolkit
.I COMMAND
.RI [ ARGUMENTS ]
.br
.B toolkit
.BR \-\-help " | " \-\-version " | " \-\-prefix " | " \-\-man\-page " | "
.BR \-\-bash\-completion " | " \-\-zsh\-completion
.SH DESCRIPTION
Toolkit reads a .tflite, .circle or .onnx model and a target profile, and plans the order and
memory of the whole run ahead of time. Results go to standard output, diagnostics to standard error.
.SH COMMANDS
)";

constexpr const char* kManEnd = R"(.SH EXIT STATUS
.TP
0
Done.
.TP
1
Bad or unreadable input.
.TP
2
Wrong usage.
.TP
3
The model does not fit, or has unsupported operators.
.SH ENVIRONMENT
.TP
.B TOOLKIT_PLUGIN_PATH
Folders of plugins, separated by colons. They are searched after those of
.B \-\-plugin\-path
and before the installation.
.SH FILES
These are relative to the folder above the program's, which
.B toolkit \-\-prefix
prints.
.TP
.I lib/toolkit/plugins
The plugins.
.TP
.I share/toolkit
Profiles, JSON schemas and examples.
.TP
.I share/doc/toolkit
The manual.
)";

constexpr const char* kBashStart = R"(# Completion of toolkit for bash.
_toolkit() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} flags= words=
  # Bash splits --flag=value into three words.
  if [[ $word == = ]]; then
    word=
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  local paths=file
  case $COMP_CWORD:${COMP_WORDS[1]} in
)";

constexpr const char* kBashEnd = R"(  esac
  [[ $word != -* ]] || words=$flags paths=
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  if [[ -n $paths ]]; then
    compopt -o filenames
    mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -A "$paths" -- "$word")
  fi
}
complete -F _toolkit toolkit
)";

std::string with_escapes(std::string_view text, const std::map<char, const char*>& escapes) {
  std::string result;
  for (const char c : text) result += escapes.contains(c) ? escapes.at(c) : std::string(1, c);
  return result;
}

/// The leading \& keeps a dot at the start from being a request.
std::string roff_text(std::string_view text) {
  return "\\&" + with_escapes(text, {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}});
}

std::string zsh_word(std::string_view text) {
  return "'" + with_escapes(text, {{'\'', "'\\''"}}) + "'";
}

/// Returns "--output" and "-o" for "output,o".
std::vector<std::string> spellings_of(const Flag& flag) {
  const std::size_t comma = flag.name.find(',');
  if (comma == std::string::npos) return {"--" + flag.name};
  return {"--" + flag.name.substr(0, comma), "-" + flag.name.substr(comma + 1)};
}

struct ValueCompletion {
  std::string words;
  std::string paths;  // It is "file", "directory" or nothing.
};

/// A flag completes by its choices, or else by how the help shows its value.
ValueCompletion completion_of(const Flag& flag) {
  const std::string& value = flag.value;
  if (value == "PROFILE") return {join(shipped_profiles(shipped_profile_folder()), " "), "file"};
  if (value.starts_with("DIR")) return {"", "directory"};
  if (value.starts_with("FILE") || value.starts_with("MODEL")) return {"", "file"};
  return {join(flag.choices, " "), ""};
}

std::string zsh_action(const ValueCompletion& completion) {
  if (completion.paths.empty())
    return completion.words.empty() ? " " : cat("(", completion.words, ")");
  const std::string files = completion.paths == "file" ? "_files" : "_files -/";
  return completion.words.empty() ? files : cat("{compadd ", completion.words, "; ", files, "}");
}

}  // namespace

std::string man_page(const std::vector<Command>& commands) {
  std::string page =
      cat(".TH TOOLKIT 1 \"\" \"toolkit " TOOLKIT_VERSION "\"\n.nh\n.ad l\n", kManStart);
  for (const Command& command : commands) {
    page += cat(".SS ", roff_text(command.name), "\n\\fBtoolkit ", roff_text(command.name), "\\fR ",
                roff_text(command.usage), "\n.PP\n", roff_text(command.summary), ".\n");
    for (const auto& [heading, flags] : sections_of(command.flags)) {
      page += cat(".PP\n", roff_text(heading), ":\n");
      for (const Flag& flag : flags) {
        page += cat(".TP\n\\fB", roff_text(join(spellings_of(flag), ", ")), "\\fR \\fI",
                    roff_text(flag.value), "\\fR\n", roff_text(flag.help), "\n");
      }
    }
    page += ".PP\nExamples:\n.RS\n";
    for (const std::string& example : command.examples)
      page += cat(roff_text("toolkit " + example), "\n.br\n");
    page += ".RE\n";
  }
  return page + kManEnd;
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::vector<std::string> names(commands.size());
  std::ranges::transform(commands, names.begin(), &Command::name);
  std::string script =
      cat(kBashStart, "    1:* | 2:help) flags='--help --version --prefix' words='",
          join(names, " "), " help' paths= ;;\n");
  for (const Command& command : commands) {
    std::string flags = "--help";
    std::string values;
    for (const Flag& flag : command.flags) {
      flags += " " + spellings_of(flag).front();
      if (flag.value.empty()) continue;
      const ValueCompletion completion = completion_of(flag);
      values += cat("        ", join(spellings_of(flag), " | "), ") words='", completion.words,
                    "' paths=", completion.paths, " ;;\n");
    }
    script += cat("    *:", command.name, ")\n      flags='", flags, "'\n      case $previous in\n",
                  values, "      esac ;;\n");
  }
  return script + kBashEnd;
}

std::string zsh_completion(const std::vector<Command>& commands) {
  std::string summaries;
  std::string cases;
  for (const Command& command : commands) {
    summaries += cat("  ", zsh_word(command.name + ":" + command.summary), "\n");
    cases += cat("  ", command.name, ") _arguments '--help[show the help]' '*:file:_files'");
    for (const Flag& flag : command.flags) {
      const std::string help = with_escapes(flag.help, {{'[', "\\["}, {']', "\\]"}, {':', "\\:"}});
      const std::string value =
          flag.value.empty() ? "" : cat(":", flag.value, ":", zsh_action(completion_of(flag)));
      for (const std::string& spelling : spellings_of(flag)) {
        cases += " \\\n    " +
                 zsh_word(cat(flag.repeatable ? "*" : "", spelling, "[", help, "]", value));
      }
    }
    cases += " ;;\n";
  }
  return cat("#compdef toolkit\nlocal -a subcommands=(\n", summaries, ")\n",
             "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n",
             "  _describe command subcommands\n  return\nfi\n",
             "shift words\n((CURRENT--))\ncase $words[1] in\n", cases, "esac\n");
}

}  // namespace toolkit
