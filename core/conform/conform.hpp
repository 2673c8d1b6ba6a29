// `toolkit check-plugin`: whether a plugin keeps the contract of toolkit/plugin.h and execute.h.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/conform/cases.hpp"
#include "core/target/target.hpp"

namespace toolkit::conform {

struct Subject {
  std::filesystem::path library;
  /// It must list the plugin. Without one, the plugin has its default options.
  std::optional<Profile> profile;
  std::map<std::string, std::string> options;  // as typed; they override the profile's
  std::vector<Case> models;                    // to try beside the built-in cases
  const Target& reference;
  const PluginLibrary& reference_plugin;
};

enum class Verdict { pass, fail, crash, skip };

const char* name_of(Verdict verdict);

struct Outcome {
  std::string check;
  Verdict verdict = Verdict::pass;
  std::string reason;   // what to mend, why it was skipped, or what was covered
  std::string example;  // the case at which it failed or crashed, if any
};

std::vector<std::string> check_names();

/// Runs the checks in `only`, or else all, each in a child process that has `seconds` for each
/// case. This process never loads the library. Throws a UsageError for options that it lacks.
std::vector<Outcome> check_plugin(const Subject& subject, const std::vector<std::string>& only,
                                  double seconds);

}  // namespace toolkit::conform
