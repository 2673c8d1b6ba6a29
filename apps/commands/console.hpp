// A command speaks to whoever runs it through a console: a terminal, or a Python caller.
#pragma once

#include <functional>
#include <ostream>

#include "apps/flags/arguments.hpp"
#include "core/driver/request.hpp"

namespace toolkit {

class Console {
 public:
  virtual ~Console() = default;

  virtual std::ostream& out() = 0;
  virtual void warn(const std::vector<std::string>& warnings) = 0;
  Warn warner() { return std::bind_front(&Console::warn, this); }

  /// Returns the plugins, with those of --plugin-path first.
  virtual PluginCatalog plugins(const Arguments& arguments) = 0;

  /// Does what plan_with_advice does, lets the user stop it, and gives the plan's warnings.
  PlannedFile plan(ModelFile model, const Request& request);

  /// Returns the files of --input. A caller that has arrays needs the plan to put them in order.
  virtual std::vector<std::string> input_files(const Arguments& arguments, const Plan& plan);

  /// These hand over results that no flag need have asked for. A terminal drops them unmade.
  virtual void offer_plan(const PlannedFile& /*file*/, const std::string& /*model_name*/) {}
  virtual void offer(const char* /*kind*/, const std::function<std::string()>& /*make*/) {}

  /// Ctrl-C ends a program, but a caller in the same process can only ask a command to stop.
  virtual void throw_if_stopped() {}

 private:
  virtual PlannedFile search(ModelFile model, Request request) = 0;
};

/// Reads the planning flags, and loads the plugins and the profile.
Request read_request(const Arguments& arguments, Console& console, Runtime runtime);

}  // namespace toolkit
