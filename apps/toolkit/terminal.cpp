#include "apps/toolkit/terminal.hpp"

#include <iostream>

#include "apps/common/search_monitor.hpp"
#include "apps/toolkit/command.hpp"
#include "core/advice/advice.hpp"

namespace toolkit {

std::ostream& Terminal::out() { return std::cout; }

void Terminal::warn(const std::vector<std::string>& warnings) { print_warnings(warnings); }

PluginCatalog Terminal::plugins(const Arguments& arguments) {
  return find_plugins(arguments.all("plugin-path"));
}

PlannedFile Terminal::search(ModelFile model, Request request) {
  SearchMonitor monitor;
  request.options.heartbeat = monitor.heartbeat();
  request.options.on_progress = std::bind_front(&SearchMonitor::report, &monitor);
  return plan_with_advice(std::move(model), request);
}

}  // namespace toolkit
