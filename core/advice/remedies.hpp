// These are the changes of flags that may make a plan fit.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/driver/request.hpp"
#include "core/plan/plan.hpp"

namespace toolkit {

struct Remedy {
  enum class Effect { any, less_ram, recomputation, other_edges, less_time };

  std::string_view flags;  // "without --x" asks to leave a flag out.
  std::string_view topic;  // Remedies with the same topic exclude each other.
  Effect effect;
  std::string_view duty;            // This sentence says what changes for the user.
  bool (*apply)(Request& request);  // It returns false where the change does not apply.

  /// Returns whether it is worth a trial, by what the plan misses.
  bool may_help(const Plan& missed) const;
  /// Returns whether the other is the same flag with a larger value, or with more flags after it.
  bool is_milder_form_of(const Remedy& other) const;
};

/// They stand in the order of all_remedies(), in which they are applied.
using Remedies = std::vector<const Remedy*>;

/// The mildest is first.
std::span<const Remedy> all_remedies();

/// Returns text such as "--overlap --tile, without --keep-inputs".
std::string flags_of(const Remedies& remedies);

}  // namespace toolkit
