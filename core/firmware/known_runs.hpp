// These are the runs that a self-test repeats on the device, made on the host.
#pragma once

#include "core/emit/firmware_model.hpp"

namespace toolkit {

/// Without `inputs` it makes some up: noise, but zeros for what may be an index. The runs end
/// before the first function of the user's, and then give no outputs.
KnownRuns make_known_runs(const Plan& plan, const Target& target,
                          std::optional<std::vector<Bytes>> inputs,
                          std::size_t most_runs = SIZE_MAX);

}  // namespace toolkit
