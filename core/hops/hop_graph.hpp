// Writes a form as the graph of one hop.
#pragma once

#include "core/hops/form.hpp"
#include "core/passes/settings.hpp"

namespace toolkit::hops {

/// The entry of `graph` must equal the model's subgraph. Its tensors keep their numbers, those that
/// it no longer uses too. Returns the time axis of each.
std::vector<std::int32_t> write_hop(Graph& graph, const SlidingModel& model, const Form& form,
                                    const RewriteSettings& settings);

}  // namespace toolkit::hops
