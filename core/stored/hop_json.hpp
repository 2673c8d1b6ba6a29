// The JSON plan's `hop`, out and in.
#pragma once

#include "core/base/json_reader.hpp"
#include "core/plan/plan.hpp"

namespace toolkit {

/// The plan must be for a hop.
nlohmann::ordered_json hop_json(const Plan& plan);

/// Refuses one that does not suit the workload's rules and inputs, or whose windows were edited.
Hop read_hop(const JsonReader& json, const Workload& workload);

}  // namespace toolkit
