#include "core/driver/request.hpp"

#include "core/base/error.hpp"
#include "core/driver/pipeline.hpp"
#include "core/target/core_timing.hpp"

namespace toolkit {
namespace {

/// The smallest cores come with the least RAM, so there it is worth more time.
PlanOptions for_core(PlanOptions options, const Profile& profile) {
  constexpr std::uint64_t kBytesPerPercentOnSmallCores = 32;
  const std::optional<TimedCore> core = timed_core(profile);
  if (core && (*core == TimedCore::m0plus || is_riscv(*core)))
    options.bytes_per_percent = kBytesPerPercentOnSmallCores;
  return options;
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
    return plan_model(model, {target, reference, &request.plugins}, rules,
                      for_core(request.options, request.profile));
  });
}

}  // namespace toolkit
