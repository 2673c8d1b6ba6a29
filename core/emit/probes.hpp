// This is what the self-test looks at after each call of a kernel.
//
// The host and the device must look at the same bytes in the same order, so both ask here.
#pragma once

#include "core/emit/addresses.hpp"
#include "core/graph/rows.hpp"

namespace toolkit {

/// This is one output of a step.
struct Probe {
  View view;
  bool is_float = false;
  bool by_rows = false;       // Otherwise it looks at the whole, after the last call.
  std::int32_t last_row = 0;  // The last band of a step that accumulates ends here.
};

class Probes {
 public:
  /// The plan must outlive it.
  explicit Probes(const Plan& plan);

  std::vector<Probe> of(const Step& step, bool in_band) const;

  /// Returns the C that follows each call of the operator's kernel.
  std::string statements(const Call& call, bool in_band, std::size_t step,
                         const Addresses& addresses) const;

 private:
  const Plan& plan_;

  /// Their results depend on the C library's last bits, or may on a function of the user's.
  std::set<OperatorRef> unknown_;
};

/// Declares `tk_prober`, the self-test's side of a probe, and each model's run that takes one.
std::string probe_declarations(const std::vector<ModelInterface>& models);

}  // namespace toolkit
