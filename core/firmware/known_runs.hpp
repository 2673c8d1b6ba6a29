// These are the runs that a self-test repeats on the device, made on the host.
#pragma once

#include "core/emit/firmware_model.hpp"

namespace toolkit {

/// Without `inputs` it makes some up: noise, but zeros for what may be an index. The runs end
/// before the first function of the user's, and then give no outputs. With --hop, `inputs` hold one
/// hop after another, and the runs fill the window and go on for some hops.
KnownRuns make_known_runs(const Plan& plan, const Target& target,
                          std::optional<std::vector<Bytes>> inputs,
                          std::size_t most_runs = SIZE_MAX);

/// Returns so many hops of made-up frames for each input of a plan for --hop.
std::vector<Bytes> made_up_frames(const Workload& workload, std::size_t hops);

}  // namespace toolkit
