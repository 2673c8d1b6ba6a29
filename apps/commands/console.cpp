#include "apps/commands/console.hpp"

#include "apps/flags/planning_flags.hpp"

namespace toolkit {

PlannedFile Console::plan(ModelFile model, const Request& request) {
  PlannedFile file = search(std::move(model), request);
  throw_if_stopped();
  warn(file.plan.workload.warnings);
  return file;
}

std::vector<std::string> Console::input_files(const Arguments& arguments, const Plan& /*plan*/) {
  return arguments.all("input");
}

Request read_request(const Arguments& arguments, Console& console, Runtime runtime) {
  Request request = read_planning_flags(arguments, runtime);
  PluginCatalog plugins = console.plugins(arguments);
  return with_target(std::move(request), arguments.required("target-profile"), std::move(plugins));
}

}  // namespace toolkit
