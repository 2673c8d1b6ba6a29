#include "apps/commands/run_setup.hpp"

#include "apps/flags/planning_flags.hpp"
#include "core/base/error.hpp"
#include "core/restore/use_plan.hpp"
#include "core/runtimes/planned_model.hpp"

namespace toolkit {
namespace {

/// A planning flag asks for a new plan.
PlanToRun stored_plan(const Arguments& arguments, const ModelFile& model,
                      const PluginCatalog& plugins) {
  const auto flag = given_planning_flag(arguments);
  if (!flag)
    return plan_to_run(model, {arguments.text("plan"), arguments.text("target-profile"), plugins});
  if (!holds_plan(model)) return {};
  return {{}, *flag + " was given"};
}

}  // namespace

RunSetup set_up_run(const Arguments& arguments, Request request, const PluginCatalog& plugins,
                    Console& console) {
  const std::string path = arguments.operand("MODEL");
  const auto json = arguments.text("plan");
  PlannedFile planned{json ? read_model_of_plan(path, *json)
                           : read_model(path, ReadOptions::of(request.rules))};
  auto [stored, note] = stored_plan(arguments, planned.model, plugins);
  if (stored) {
    planned.plan = std::move(*stored);
    console.warn(planned.plan.workload.warnings);
    request = request_for(planned.plan, plugins);
  } else {
    if (!note.empty()) {
      if (!arguments.has("target-profile")) {
        throw UsageError("a new plan needs --target-profile, and the model's is not used: ", note);
      }
      note = "Planned anew, without the plan in the model: " + note;
    }
    request = with_target(std::move(request), arguments.required("target-profile"), plugins);
    planned = console.plan(std::move(planned.model), request);
  }
  return {std::move(request), std::move(planned), note};
}

std::uint64_t iteration_limit(const Arguments& arguments) {
  const auto text = arguments.text("max-iterations");
  if (!text) return UINT64_MAX;
  if (const auto count = parse_size(*text)) return *count;
  throw UsageError("--max-iterations needs a whole number, not ", in_quotes(*text));
}

}  // namespace toolkit
