// Each folder beside this one is a family of kernels, with its C in kernels/.
#pragma once

#include <optional>

#include "plugins/costs/work.hpp"
#include "plugins/tuned/family/setting.hpp"
#include "toolkit/emit.hpp"

namespace toolkit::plugins::tuned {

/// A factor up to this has a right shift. The margin is for the host's rounding of it.
inline constexpr double kBelowHalf = 0.499;

/// This is an operator that a family has accepted, and where to write it.
struct Emission {
  const sdk::Operator& op;
  const Setting& setting;
  const sdk::Kernel& kernel;
  const sdk::Values& values;
  const tk_emit_call& call;
  const sdk::Emitter& out;

  bool by_rows() const { return call.end_row != nullptr; }
};

struct Family {
  /// It starts from the answer of the portable kernel, which stands in for it on the host, and
  /// returns nothing for an operator that is not its own. So no input is sparse.
  std::optional<sdk::Kernel> (*choose)(const sdk::Operator& op, const Setting& setting,
                                       sdk::Kernel portable);
  void (*emit)(const Emission& emission);
  /// It counts what the emitted kernel does, and writes nothing.
  void (*work)(const Emission& emission, costs::Work& work);
  /// It names the folder, and the family's tables in plugins/costs.
  const char* name;
};

}  // namespace toolkit::plugins::tuned
