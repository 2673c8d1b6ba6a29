// Finds the windows of a model: where time runs in its inputs, and what a frame is.
#pragma once

#include "core/hops/time_map.hpp"
#include "core/program/workload.hpp"

namespace toolkit::hops {

/// Returns the windows and the frames. Throws a UsageError that says why the model cannot slide by
/// `rules.hop`.
Hop find_windows(const Graph& graph, SubgraphId entry, const Rules& rules);

Timing timing_of(const Subgraph& subgraph, const Hop& hop);

}  // namespace toolkit::hops
