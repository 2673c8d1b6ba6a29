// What `run` and a Python session both do before the first run.
#pragma once

#include "apps/commands/console.hpp"

namespace toolkit {

struct RunSetup {
  Request request;
  PlannedFile planned;
  std::string note;  // It says which plan runs, if the model or --plan had one.
};

/// Reads the model, and takes its stored plan or makes one. `request` has no target yet.
RunSetup set_up_run(const Arguments& arguments, Request request, const PluginCatalog& plugins,
                    Console& console);

/// Reads --max-iterations.
std::uint64_t iteration_limit(const Arguments& arguments);

}  // namespace toolkit
