// The JSON plan's `hop`, out and in.
#pragma once

#include "core/base/json_reader.hpp"
#include "core/plan/plan.hpp"

namespace toolkit {

/// The plan must be for a hop.
nlohmann::ordered_json hop_json(const Plan& plan);

/// Returns whether its graph keeps rows between runs, so that its plan must have a `hop`.
bool is_graph_of_hop(const Workload& workload);

/// Refuses one that does not suit the workload's rules, inputs and graph, or that was edited.
Hop read_hop(const JsonReader& json, const Workload& workload);

}  // namespace toolkit
