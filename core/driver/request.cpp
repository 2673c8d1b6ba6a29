#include "core/driver/request.hpp"

#include "core/base/error.hpp"
#include "core/driver/pipeline.hpp"

namespace toolkit {
namespace {

/// Tight loops that are not worth their time are still better than a plan that does not fit.
Plan plan_to_fit(const ModelFile& model, const Targets& targets, const Rules& rules,
                 PlanOptions options) {
  Plan plan = plan_model(model, targets, rules, options);
  if (plan.shortfall_bytes == 0 || plan.shortfall_bytes > plan.totals.ram_bytes / 3 ||
      !plan.workload.runtime.tiles || options.strategy != Strategy::search || options.seconds) {
    return plan;
  }
  options.bytes_per_percent = 0;
  Plan tighter = plan_model(model, targets, rules, options);
  return tighter.fits() ? std::move(tighter) : std::move(plan);
}

}  // namespace

Request with_target(Request request, const std::string& profile, PluginCatalog plugins,
                    const std::filesystem::path& folder) {
  request.plugins = std::move(plugins);
  request.profile = load_profile_among(profile, profile_folders(request.plugins), folder);
  if (request.goal) request.profile.goal = *request.goal;
  return request;
}

std::vector<std::string> programs_behind(const Request& request) {
  const Profile reference = reference_target(request.plugins).profile();
  std::vector<std::string> files{installed_binary().string(), reference.origin};
  for (const Profile* profile : {&request.profile, &reference}) {
    for (const PluginUse& use : profile->plugins)
      files.push_back(request.plugins.find(use.name).path.string());
  }
  return files;
}

Plan plan_request(const ModelFile& model, const Request& request) {
  const Target target(request.profile, request.plugins, request.runtime);
  const Target reference = reference_target(request.plugins);
  Rules rules = request.rules;
  rules.rewrite = request.rewrite.value_or(request.runtime.takes_any_graph &&
                                           request.options.strategy == Strategy::search);
  return with_context(model.origin, [&] {
    return plan_to_fit(model, {target, reference}, rules, request.options);
  });
}

}  // namespace toolkit
