#include "core/driver/request.hpp"

#include "core/base/error.hpp"
#include "core/driver/pipeline.hpp"

namespace toolkit {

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

bool rewrites(const Request& request) {
  return request.rewrite.value_or(request.runtime.takes_any_graph &&
                                  request.options.strategy == Strategy::search);
}

Plan plan_request(const ModelFile& model, const Request& request) {
  const Target target(request.profile, request.plugins, request.runtime);
  const Target reference = reference_target(request.plugins);
  Rules rules = request.rules;
  rules.rewrite = rewrites(request);
  return with_context(model.origin, [&] {
    return plan_model(model, {target, reference, &request.plugins}, rules, request.options);
  });
}

}  // namespace toolkit
