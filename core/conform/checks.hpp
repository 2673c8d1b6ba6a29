// This is what the checks have in common. All of it runs in a child process.
#pragma once

#include "core/base/error.hpp"
#include "core/conform/outcome.hpp"
#include "core/conform/subject.hpp"
#include "core/driver/make_workload.hpp"
#include "core/runtimes/runtime.hpp"

namespace toolkit::conform {

/// Announces the case, and returns it with its operator alone and with every group that the plugin
/// claims, in each variant; a chain only with groups. There are none if the plugin fails on it,
/// which "answers" or "groups" reports.
std::vector<Workload> begin_case(const Case& example, const Target& target);

struct Context {
  const Subject& subject;
  const Suite& suite;
  PluginLibrary library = load_plugin(subject.library);

  /// Returns the plugin alone, with the subject's options.
  Profile profile() const;
  Target target(const Runtime& runtime = kNative) const {
    return {profile(), {{library}}, runtime};
  }
  /// It is native and for size, and the reference plugin takes what the subject declines.
  Target target_with_fallback() const;
  const void* extension(const char* name) const {
    return library.table->extension != nullptr ? library.table->extension(name) : nullptr;
  }
};

// Each returns what it covered. docs/reference/checking-a-plugin.md says what they demand.
std::string check_load(const Context& context);
std::string check_create(const Context& context);
std::string check_options(const Context& context);
std::string check_runtimes(const Context& context);
std::string check_answers(const Context& context);
std::string check_stable_answers(const Context& context);
std::string check_groups(const Context& context);
std::string check_malformed(const Context& context);

std::string check_execute(const Context& context);
std::string check_results(const Context& context);
std::string check_repeat(const Context& context);
std::string check_networks(const Context& context);

std::string check_scratch(const Context& context);
std::string check_reads(const Context& context);
std::string check_writes(const Context& context);
std::string check_alignment(const Context& context);
std::string check_view(const Context& context);
std::string check_in_place(const Context& context);
std::string check_part(const Context& context);
std::string check_trail(const Context& context);
std::string check_wait(const Context& context);

std::string check_band(const Context& context);
std::string check_ring(const Context& context);
std::string check_accumulate(const Context& context);

std::string check_emit(const Context& context);
std::string check_cost(const Context& context);

}  // namespace toolkit::conform
