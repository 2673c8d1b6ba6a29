// The flags of every command that makes a plan.
#pragma once

#include <vector>

#include "apps/flags/arguments.hpp"
#include "core/driver/request.hpp"

namespace toolkit {

Flag profile_flag();
Flag plugin_path_flag();
Flag from_flag();
Flag to_flag();
Flag input_shape_flag();
/// Throws a UsageError for one that is no shape.
std::vector<std::string> input_shapes_from(const Arguments& arguments);

/// The profile's file and those that it extends, which no output may replace.
std::vector<std::string> files_of_profile(const Arguments& arguments, const PluginCatalog& plugins);

/// `own`, between the profile flag and the other planning flags.
std::vector<Flag> with_planning_flags(const std::vector<Flag>& own);

/// Returns the first flag given that changes a plan, as "--budget". The profile is none of them.
std::optional<std::string> given_planning_flag(const Arguments& arguments);
/// Throws a UsageError if such a flag stands beside --plan.
void check_plan_stands_alone(const Arguments& arguments);

/// Leaves out the profile and the plugins, and so reads no file.
Request read_planning_flags(const Arguments& arguments, Runtime runtime);

}  // namespace toolkit
