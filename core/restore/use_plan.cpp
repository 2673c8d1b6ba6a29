#include "core/restore/use_plan.hpp"

#include "core/base/files.hpp"
#include "core/base/limits.hpp"
#include "core/restore/host_plan.hpp"
#include "core/restore/open_plan.hpp"
#include "core/runtimes/planned_model.hpp"
#include "core/stored/read_plan.hpp"

namespace toolkit {
namespace {

UsedPlan read_json_plan(const ModelFile& model, const PlanSource& source) {
  const Bytes text = read_file(*source.json, limits::kPlanBytes);
  const Target reference = reference_target(source.plugins);
  PlanContext context{source.plugins, reference};
  if (source.profile) context.profile = find_profile(*source.profile, source.plugins);
  try {
    return with_context(*source.json, [&] { return use_json_plan(model, text.text(), context); });
  } catch (const TargetError& error) {
    throw TargetError(*source.json, ": ", error.what());
  }
}

PlanToRun on_host(const Plan& stored, Profile profile, const PluginCatalog& plugins,
                  const std::string& which) {
  HostPlan host = plan_on_host(stored, std::move(profile), plugins);
  host.plan.workload.warnings = stored.workload.warnings;
  std::string note = cat("Used ", which, " for ", stored.workload.runtime.name, ": ",
                         counted(host.kept, "buffer"), " at its offsets");
  if (host.moved != 0) note += cat(", and ", grouped(host.moved), " after its arena");
  return {std::move(host.plan), note + "."};
}

/// The lines that follow a refusal's first two give advice that does not hold for a run.
PlanToRun passed_over(const std::string& cause) {
  return {{}, cause.substr(0, cause.find('\n', cause.find('\n') + 1))};
}

PlanToRun plan_in_model(const ModelFile& model, const PlanSource& source) {
  const std::optional<StoredPlan> stored = read_planned_model(model);
  if (!stored) return {};
  if (stored->record) {
    try {
      const Target target(stored->record->profile, source.plugins, stored->runtime);
    } catch (const InputError& error) {
      return passed_over(cat("it cannot be verified here: ", error.what()));
    }
  }
  const Target reference = reference_target(source.plugins);
  const auto find = [&](const std::string& name) { return find_profile(name, source.plugins); };
  PlanContext context{source.plugins, reference, find};
  context.is_for_host = true;
  try {
    const Plan verified = verify_model_plan(model, context);
    return on_host(verified, source.profile ? find(*source.profile) : verified.workload.profile,
                   source.plugins, "the model's plan");
  } catch (const StalePlan& stale) {
    return passed_over(cat("it is stale: ", stale.cause()));
  } catch (const TargetError& error) {
    return passed_over(error.what());
  }
}

}  // namespace

ModelFile read_model_of_plan(const std::string& path, const std::string& json) {
  return read_model_asking(path, [&] {
    const Bytes text = read_file(json, limits::kPlanBytes);
    return with_context(json, [&] {
      return ReadOptions::of(read_plan_record(JsonReader::parse(text.text())).rules);
    });
  });
}

Plan plan_to_emit(const ModelFile& model, const PlanSource& source) {
  Plan plan = read_json_plan(model, source).plan;
  if (runtime_of(plan.workload).file_format) {
    throw InputError(*source.json, ": the plan is for ", plan.workload.runtime.name,
                     ", but C needs one that was made with --runtime native");
  }
  return plan;
}

bool suits_one_firmware(const Plan& a, const Plan& b) {
  const auto shared = [](const Workload& workload) {
    const Rules& rules = workload.rules;
    return std::tuple(profile_text(workload.profile), rules.stream_input, rules.stream_output,
                      rules.keep_inputs, rules.external_inputs, rules.external_scratch);
  };
  return shared(a.workload) == shared(b.workload);
}

PlanToRun plan_to_run(const ModelFile& model, const PlanSource& source) {
  if (!source.json) return with_context(model.origin, [&] { return plan_in_model(model, source); });
  auto [plan, is_new] = read_json_plan(model, source);
  const std::string name = printable(*source.json);
  const std::string which = is_new ? "a new plan in place of " + name : "the plan " + name;
  if (!runtime_of(plan.workload).file_format) return {std::move(plan), cat("Used ", which, ".")};
  return on_host(plan, plan.workload.profile, source.plugins, which);
}

Request request_for(const Plan& plan, PluginCatalog plugins) {
  Request request;
  request.profile = plan.workload.profile;
  request.plugins = std::move(plugins);
  return request;
}

}  // namespace toolkit
