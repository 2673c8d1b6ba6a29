#include <iostream>

#include "apps/flags/planning_flags.hpp"
#include "apps/toolkit/command.hpp"
#include "core/base/text.hpp"
#include "core/report/summary.hpp"
#include "core/restore/verify_model.hpp"

namespace toolkit {
namespace {

ExitCode run_verify(const Arguments& arguments) {
  const VerifyRequest wanted{.model = arguments.operand("MODEL"),
                             .plan = arguments.text("plan"),
                             .profile = arguments.text("target-profile"),
                             .plugin_folders = arguments.all("plugin-path"),
                             .external_inputs = arguments.has("external-inputs")};
  const Plan plan = verify_model(wanted, print_warnings);
  std::cout << "Verified: " << printable(wanted.plan.value_or(wanted.model)) << " is right for "
            << printable(plan.workload.profile.name) << " (" << plan.workload.runtime.name
            << "): " << counted(plan.timeline.steps.size(), "step") << " in an arena of "
            << counted(plan.totals.arena_bytes, "byte") << ".\n";
  if (arguments.has("verbose")) std::cout << plan_listing(plan);
  return kDone;
}

}  // namespace

Command verify_command() {
  return {
      "verify",
      "Check that a stored plan, ours or another tool's, corrupts nothing",
      "MODEL [--plan PLAN.json] [--target-profile PROFILE]",
      {"verify planned.tflite", "verify model.tflite --plan plan.json --target-profile cortex-m4"},
      {{"plan", "FILE", "a JSON plan, in place of the one in the model"},
       profile_flag(),
       rare({"external-inputs", "", "another tool's plan leaves the inputs out of the arena"}),
       {"verbose,v", "", "list every step and buffer"},
       plugin_path_flag()},
      run_verify};
}

}  // namespace toolkit
