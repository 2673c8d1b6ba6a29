#include "api/python/python_call.hpp"

#include "api/session_factory.hpp"
#include "apps/commands/run_setup.hpp"
#include "apps/flags/planning_flags.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/output_guard.hpp"

namespace toolkit {

void PythonCall::add(std::string_view kind, const std::string& name, std::string_view data) {
  if (kind == "operand") arguments_.operands.push_back(name);
  if (kind == "switch") switches_.push_back(name);
  if (kind == "off") turned_off_.push_back(name);
  if (kind == "switch" || kind == "value") arguments_.flags[name].emplace_back(data);
  if (kind == "file") files_[name] = bytes_of(data);
  if (kind == "package") console_.package_folders.push_back(name);
  if (kind == "input") console_.inputs.push_back(name);
}

void PythonCall::run(std::string_view action, GiveResult receiver) {
  console_.receiver = receiver;
  console_.with_prepared_values = arguments_.has("prepared");
  const LentFiles lent(files_);
  if (action == "save") return save();
  if (action == "session") return open_session();
  for (const auto make : {plan_command, run_command, emit_command, measure_command}) {
    if (const Command command = make(console_); command.name == action) run_as(command);
  }
}

void PythonCall::invoke() {
  with_context(arguments_.operands.front(), [&] { session().invoke(); });
}

/// On a command line, the parser sees to this.
void PythonCall::check_flags(const Command& command) const {
  for (const Flag& flag : command.flags) {
    if (!flag.value.empty() && std::ranges::count(turned_off_, flag.long_name()) != 0)
      throw UsageError("--", flag.long_name(), " takes ", flag.value, "; None leaves it out");
  }
  for (const auto& [name, values] : arguments_.flags) {
    const auto flag = std::ranges::find(command.flags, name, &Flag::long_name);
    if (flag == command.flags.end()) throw UsageError("unknown flag ", in_quotes("--" + name));
    const bool is_switch = std::ranges::count(switches_, name) != 0;
    if (is_switch != flag->value.empty())
      throw UsageError("--", name, " takes ", is_switch ? flag->value : "True or False");
    if (values.size() > 1 && !flag->repeatable) throw UsageError("--", name, " takes one value");
  }
}

void PythonCall::run_as(const Command& command) {
  check_flags(command);
  if (arguments_.has("depfile") && !files_.empty())
    throw UsageError("--depfile lists files, and cannot list what is in memory");
  command.run(arguments_);
  console_.give("printed", console_.printed());
}

void PythonCall::open_session() {
  check_flags(run_command(console_));
  check_plan_stands_alone(arguments_);
  const std::uint64_t most_iterations = iteration_limit(arguments_);
  const Request request = read_planning_flags(arguments_, kNative);
  const RunSetup setup = set_up_run(arguments_, request, console_.plugins(arguments_), console_);
  const std::string& path = arguments_.operands.front();
  session_ =
      with_context(path, [&] { return SessionFactory::of_plan(setup.planned, setup.request); });
  session_->limit_iterations(most_iterations);
  console_.offer_plan(setup.planned, file_name(path));
  console_.give_tensors(setup.planned.plan);
  files_.clear();
}

void PythonCall::save() const {
  static const std::map<std::string, OutputFormat> formats{
      {"plan", OutputFormat::plan},
      {"report", OutputFormat::report},
      {"planned model", OutputFormat::planned_model}};
  const std::string path = arguments_.operand("the path");
  const auto& [kind, content] = *files_.begin();
  check_may_replace(path, formats.at(kind));
  write_file(path, content.text());
}

}  // namespace toolkit
